#pragma once

// Complete factors from CHOLMOD and KLU, of double or complex double values. These functions are in a library of their
// own, lcd::suitesparse, because CHOLMOD is under the GPL and KLU under the LGPL.

#include <cholmod.h>
#include <klu.h>

#include <optional>

#include "lcd/complete_factors.h"
#include "lcd/ordering.h"

namespace lcd {

/// Copies a numeric factor of any kind: L L^H or L D L^H, simplicial or supernodal.
template <class T = double>
[[nodiscard]] CompleteFactors<T> factorsOf(const cholmod_factor& factor);
/// Copies what `klu_factor` made, or for a complex `T` what `klu_z_factor` made.
template <class T = double>
[[nodiscard]] CompleteFactors<T> factorsOf(const klu_symbolic& symbolic, const klu_numeric& numeric);

// Without an ordering, these two let SuiteSparse choose. A pivot that fails is a `LoopFailure` with its row or column.

/// L L^H by CHOLMOD, from the lower triangle.
template <class T>
[[nodiscard]] CompleteFactors<T> choleskyFactors(const SparseMatrix<T>& matrix, std::optional<Ordering> ordering = {});
/// L U by KLU, with partial pivoting.
template <class T>
[[nodiscard]] CompleteFactors<T> luFactors(const SparseMatrix<T>& matrix, std::optional<Ordering> ordering = {});
/// Cholesky factors if the matrix is Hermitian positive definite, and else L U.
template <class T>
[[nodiscard]] CompleteFactors<T> completeFactors(const SparseMatrix<T>& matrix, std::optional<Ordering> ordering = {});

}  // namespace lcd
