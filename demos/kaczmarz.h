#pragma once

// Lesson 6: a Kaczmarz sweep, which projects x onto the hyperplane of each equation in turn.
//
// A row both gathers from x and scatters into it, so two rows depend on each other whenever they share a column. The
// task graph is not that of a triangle of the matrix, and nobody has to work it out by hand.

#include "demos/demo.h"

namespace demos {

using namespace lcd;

inline void kaczmarzSweep(Indices Ap, Indices Ai, Fixed<double> Ax, In<double> b, Out<double> x) {
  loop("i", 0, b.size(), [&](Int i) {
    Var residual = b[i];
    Var squaredNorm = 0.0;
    loop("gather", Ap[i], Ap[i + 1], [&](Int j) {
      residual -= Ax[j] * x[Ai[j]];
      squaredNorm += Ax[j] * Ax[j];
    });
    const Var step = residual / squaredNorm;
    loop("scatter", Ap[i], Ap[i + 1], [&](Int j) { x[Ai[j]] += step * Ax[j]; });
  });
}

inline void kaczmarzSweepSerially(const Matrix& A, std::span<const double> b, std::span<double> x) {
  for (int i = 0; i < A.rows; ++i) {
    double residual = b[i];
    double squaredNorm = 0;
    for (int j = A.offsets[i]; j < A.offsets[i + 1]; ++j) {
      residual -= A.values[j] * x[A.indices[j]];
      squaredNorm += A.values[j] * A.values[j];
    }
    const double step = residual / squaredNorm;
    for (int j = A.offsets[i]; j < A.offsets[i + 1]; ++j) x[A.indices[j]] += step * A.values[j];
  }
}

}  // namespace demos
