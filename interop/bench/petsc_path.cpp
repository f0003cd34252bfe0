#include <petsc/private/petscimpl.h>
#include <petscpc.h>

#include <cstdlib>

#include "interop/bench/paths.h"

namespace lcd::bench {
namespace {

void check(PetscErrorCode error) {
  if (error) throw Error("PETSc failed, as it says above");
}

void startPetsc() {
  if (PetscInitializeCalled) return;
  check(PetscOptionsSetValue(nullptr, "-dll_append", LCD_PETSC_PLUGIN));
  check(PetscInitializeNoArguments());
  std::atexit([] { static_cast<void>(PetscFinalize()); });
}

class PetscPath final : public Path {
 public:
  explicit PetscPath(const Operands& o) : Path("PETSc") {
    startPetsc();
    const MatrixView<>& a = o.matrix;
    offsets_.assign(a.offsets.data(), a.offsets.data() + a.offsets.size());
    indices_.assign(a.indices.data(), a.indices.data() + a.indices.size());
    check(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, a.rows, a.cols, offsets_.data(), indices_.data(),
                                    const_cast<double*>(a.values.data()), &a_));
    check(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, a.rows, o.b.data(), &b_));
    check(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, a.rows, o.x.data(), &x_));
  }
  ~PetscPath() override {
    PetscCallVoid(VecDestroy(&x_));
    PetscCallVoid(VecDestroy(&b_));
    PetscCallVoid(MatDestroy(&a_));
  }

  void setUp() override {
    check(PCCreate(PETSC_COMM_SELF, &pc_));
    check(PCSetType(pc_, "lcd"));
    check(PCSetOperators(pc_, a_, a_));
    check(PCSetUp(pc_));
  }
  void refresh() override {
    check(PetscObjectStateIncrease(reinterpret_cast<PetscObject>(a_)));
    check(PCSetUp(pc_));
  }
  void apply() override { check(PCApply(pc_, b_, x_)); }
  void tearDown() override { check(PCDestroy(&pc_)); }

 private:
  std::vector<PetscInt> offsets_, indices_;
  Mat a_ = nullptr;
  Vec b_ = nullptr, x_ = nullptr;
  PC pc_ = nullptr;
};

}  // namespace

std::unique_ptr<Path> petscPath(const Operands& operands) { return std::make_unique<PetscPath>(operands); }

}  // namespace lcd::bench
