#include "interop/bench/paths.h"

#include "lcd/eigen.h"
#include "lcd/lcd.h"

// In fortran_path.f90.
extern "C" {
void set_up_in_fortran(lcd_solver* solver, int n, int entries, const int* offsets, const int* indices,
                       const double* values, bool onDevice);
void refresh_in_fortran(lcd_solver solver, int entries, const double* values, bool onDevice);
void apply_in_fortran(lcd_solver solver, int n, const double* b, double* x, bool onDevice);
}

namespace lcd::bench {
namespace {

class CppPath final : public Path {
 public:
  CppPath(std::string name, const Operands& operands) : Path(std::move(name)), o_(operands) {}

  void setUp() override { ilu_.emplace(o_.matrix, Factorization::Ilu0); }
  void refresh() override { ilu_->update({}, o_.matrix.values); }
  void apply() override { ilu_->apply(o_.b, o_.x); }
  void tearDown() override { ilu_.reset(); }

 private:
  Operands o_;
  std::optional<Preconditioner<>> ilu_;
};

class CPath final : public Path {
 public:
  explicit CPath(const Operands& operands) : Path("C"), o_(operands) {}

  void setUp() override {
    const MatrixView<>& a = o_.matrix;
    const lcd_matrix matrix{a.rows, a.cols, arrayOf(a.offsets, LCD_INT32), arrayOf(a.indices, LCD_INT32),
                            arrayOf(a.values)};
    const lcd_preconditioning ilu{LCD_ILU0};
    check(lcd_create_preconditioner(&solver_, &matrix, &ilu, nullptr, nullptr));
  }
  void refresh() override { check(lcd_update(solver_, arrayOf(o_.matrix.values), nullptr)); }
  void apply() override { check(lcd_solve(solver_, arrayOf(o_.b), arrayOf(o_.x), nullptr)); }
  void tearDown() override { lcd_destroy(solver_); }

 private:
  static lcd_array arrayOf(const auto& view, lcd_type type = LCD_DOUBLE) {
    return (view.onDevice() ? lcd_on_device : lcd_on_host)(view.data(), view.size(), type);
  }
  static void check(lcd_status status) {
    if (status != LCD_SUCCESS) throw Error(lcd_last_error());
  }

  Operands o_;
  lcd_solver solver_ = nullptr;
};

#ifdef LCD_HAS_FORTRAN
class FortranPath final : public Path {
 public:
  explicit FortranPath(const Operands& operands) : Path("Fortran"), o_(operands) {}

  void setUp() override {
    set_up_in_fortran(&solver_, o_.matrix.rows, o_.matrix.values.size(), o_.fortranOffsets.data(),
                      o_.fortranIndices.data(), o_.matrix.values.data(), o_.x.onDevice());
  }
  void refresh() override {
    refresh_in_fortran(solver_, o_.matrix.values.size(), o_.matrix.values.data(), o_.x.onDevice());
  }
  void apply() override { apply_in_fortran(solver_, o_.matrix.rows, o_.b.data(), o_.x.data(), o_.x.onDevice()); }
  void tearDown() override { lcd_destroy(solver_); }

 private:
  Operands o_;
  lcd_solver solver_ = nullptr;
};
#endif

class EigenPath final : public Path {
 public:
  explicit EigenPath(const Operands& o)
      : Path("Eigen"),
        a_(o.matrix.rows, o.matrix.cols, o.matrix.values.size(), o.matrix.offsets.data(), o.matrix.indices.data(),
           o.matrix.values.data()),
        b_(o.b.data(), o.b.size()),
        x_(o.x.data(), o.x.size()) {}

  void setUp() override { ilu_.emplace(a_); }
  void refresh() override { ilu_->factorize(a_); }
  void apply() override { x_ = ilu_->solve(b_); }
  void tearDown() override { ilu_.reset(); }

 private:
  Eigen::Map<const Eigen::SparseMatrix<double, Eigen::RowMajor>> a_;
  Eigen::Map<const Eigen::VectorXd> b_;
  Eigen::Map<Eigen::VectorXd> x_;
  std::optional<eigen::Ilu0<>> ilu_;
};

}  // namespace

std::vector<std::unique_ptr<Path>> pathsFor(const Operands& operands) {
  std::vector<std::unique_ptr<Path>> paths;
  paths.push_back(std::make_unique<CppPath>("C++", operands));
  paths.push_back(std::make_unique<CppPath>("C++ again", operands));
  paths.push_back(std::make_unique<CPath>(operands));
#ifdef LCD_HAS_FORTRAN
  paths.push_back(std::make_unique<FortranPath>(operands));
#endif
  if (operands.x.onDevice()) return paths;
  paths.push_back(std::make_unique<EigenPath>(operands));
#ifdef LCD_PETSC_PLUGIN
  paths.push_back(petscPath(operands));
#endif
  return paths;
}

}  // namespace lcd::bench
