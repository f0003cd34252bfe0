#pragma once

#include <petscpc.h>

#include <optional>

#include "lcd/gauss_seidel.h"

namespace lcd::petsc {

enum class Kind : std::uint8_t { Ilu, Icc, Sor };

/// What the options say. Those that PETSc's own ILU, ICC and SOR have keep their names and defaults.
struct Settings {
  PetscErrorCode read(PetscOptionItems* PetscOptionsObject);
  PetscErrorCode view(PetscViewer viewer) const;

  [[nodiscard]] MatFactorShiftType shiftType() const {
    return shift.value_or(kind == Kind::Icc ? MAT_SHIFT_POSITIVE_DEFINITE : MAT_SHIFT_NONE);
  }
  /// PETSc's ICC is L D L^T. Unless a shift keeps D positive, that is ILU0 of the symmetric matrix.
  [[nodiscard]] bool usesCholesky() const { return kind == Kind::Icc && shiftType() == MAT_SHIFT_POSITIVE_DEFINITE; }
  bool operator==(const Settings&) const = default;

  Kind kind = Kind::Ilu;
  Target target = Target::Auto;
  /// The GPU's ordinal, or PETSC_DECIDE for one by the rank.
  PetscInt device = PETSC_DECIDE;
  /// PETSC_DECIDE for many.
  PetscInt expectedRuns = PETSC_DECIDE;

  std::optional<MatFactorShiftType> shift;
  PetscReal shiftAmount = 100 * PETSC_MACHINE_EPSILON;
  PetscReal zeroPivot = 100 * PETSC_MACHINE_EPSILON;

  Sweep sweep = Sweep::Symmetric;
  PetscReal omega = 1;
  /// Exchanges of the halo, and sweeps after each.
  PetscInt iterations = 1;
  PetscInt localIterations = 1;
};

}  // namespace lcd::petsc
