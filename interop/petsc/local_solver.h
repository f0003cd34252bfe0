#pragma once

#include <optional>
#include <string>

#include "interop/petsc/inodes.h"
#include "interop/petsc/placement.h"
#include "lcd/block_solvers.h"

namespace lcd::petsc {

/// The preconditioner of one sequential matrix. A bad pivot is no error here: it is kept in `failure`.
class LocalSolver {
 public:
  explicit LocalSolver(const Settings& settings) : settings_(settings) {}

  /// The first call analyses the pattern. Later ones take new values for it.
  PetscErrorCode setUp(Mat matrix);
  /// After a failure x is infinite, which is how PETSc's other ranks learn of it.
  PetscErrorCode apply(Vec b, Vec x);

  [[nodiscard]] const std::optional<std::string>& failure() const { return failure_; }
  [[nodiscard]] std::string describe() const;

 private:
  /// Runs `call` on this rank's cores, and turns what it throws into `failure` or an error of PETSc.
  PetscErrorCode guarded(const auto& call);
  void takeValues(const LocalMatrix& matrix);
  template <class Solver>
  void createOrUpdate(std::optional<Solver>& solver, const auto& view, std::span<const PetscScalar> values,
                      const auto& description);
  void solve(std::span<const PetscScalar> b, std::span<PetscScalar> x);

  Settings settings_;
  std::optional<Placement> placement_;
  PetscInt rows_ = 0;
  Inodes inodes_;
  std::vector<PetscScalar> scaledB_;
  // One of these three is set, once there are rows.
  std::optional<Preconditioner<PetscScalar, PetscInt>> factors_;
  std::optional<GaussSeidel<PetscScalar, PetscInt>> sweeps_;
  std::optional<BlockGaussSeidel<PetscScalar, PetscInt>> blockSweeps_;
  std::optional<std::string> failure_;
  int refreshes_ = 0;
};

}  // namespace lcd::petsc
