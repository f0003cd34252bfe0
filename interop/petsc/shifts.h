#pragma once

#include <functional>

#include "interop/petsc/local_matrix.h"
#include "interop/petsc/settings.h"

namespace lcd::petsc {

using Factors = SparseMatrix<PetscScalar, PetscInt>;

/// Factorizes the matrix, and again with a larger diagonal while a pivot is bad, by the rule of the settings' shift
/// type. `factorize` throws a `LoopFailure` at a pivot that it cannot use, and so does this if no shift helps.
/// `factors` gives those of an ILU that went through, whose pivots may still be too small.
void factorizeWithShifts(const LocalMatrix& matrix, const Settings& settings,
                         const std::function<void(std::span<const PetscScalar> values)>& factorize,
                         const std::function<Factors()>& factors);

}  // namespace lcd::petsc
