#pragma once

// Lesson 7: projected Gauss-Seidel, as in contact problems: a sweep for A x = b that keeps x within bounds.
//
// The clamp makes the recurrence nonlinear, so no triangular solve can stand in for it. It changes values and no
// address, so the loop still has a packed form. The bounds are `Var` parameters, which may differ in every run.

#include <algorithm>

#include "demos/demo.h"

namespace demos {

using namespace lcd;

inline constexpr double kLower = 0;
inline constexpr double kUpper = 0.1;

inline void projectedSweep(Indices Ap, Indices Ai, Fixed<double> Ax, Fixed<double> diagonal, In<double> b,
                           Out<double> x, Var<double> lower, Var<double> upper) {
  loop("i", 0, x.size(), [&](Int i) {
    Var residual = b[i];
    loop("j", Ap[i], Ap[i + 1], [&](Int j) { residual -= Ax[j] * x[Ai[j]]; });
    x[i] = min(max(x[i] + residual / diagonal[i], lower), upper);
  });
}

inline void projectedSweepSerially(const Matrix& A, std::span<const double> diagonal, std::span<const double> b,
                                   std::span<double> x) {
  for (int i = 0; i < A.rows; ++i) {
    double residual = b[i];
    for (int j = A.offsets[i]; j < A.offsets[i + 1]; ++j) residual -= A.values[j] * x[A.indices[j]];
    x[i] = std::clamp(x[i] + residual / diagonal[i], kLower, kUpper);
  }
}

}  // namespace demos
