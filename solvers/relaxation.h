#pragma once

// What scalar and block sweeps share.

#include <fmt/core.h>

#include "lcd/gauss_seidel.h"
#include "matrices/value_types.h"
#include "solvers/substitution.h"

namespace lcd::solvers {

template <class T>
using Real = matrices::RealPart<T>;

template <class T>
Real<T> checkedOmega(double omega) {
  const auto rounded = static_cast<Real<T>>(omega);
  if (!(rounded > 0 && rounded < 2))
    throw InputError(fmt::format("omega is {}; sweeps converge only if it is above 0 and below 2", omega));
  return rounded;
}

/// An entry of the matrix whose LU factors without updates are those of SSOR with `omega`.
template <class T>
Var<T> relaxed(const Var<T>& entry, const Bool& isDiagonal, const Var<Real<T>>& omega) {
  return entry / select(isDiagonal, omega * (2 - omega), 2 - omega);
}

inline void requireRows(Storage storage) {
  if (storage != Storage::Csr)
    throw InputError("a sweep goes row by row, so it needs CSR; convert the matrix with lcd::withStorage");
}

/// `blend(i, solved)` gives the new x[i] from the value that solves row i.
template <class T, class I>
void relax(const TracedMatrix<T, I>& a, Sweep sweep, Diagonal diagonal, const In<T>& b, const Out<T>& x,
           const auto& blend) {
  const auto relaxRow = [&](const Int& i) {
    x[i] = blend(i, solveRow(a, i, diagonal, b, x, [&](const Int& column) { return column != i; }));
  };
  if (sweep != Sweep::Backward) forEachSegment(a.segments(), Direction::Forward, relaxRow);
  if (sweep != Sweep::Forward) forEachSegment(a.segments(), Direction::Backward, relaxRow);
}

}  // namespace lcd::solvers
