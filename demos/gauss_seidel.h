#pragma once

// Lesson 2: Gauss-Seidel sweeps for A x = b.
//
// Row i reads new values of x from earlier rows (flow dependences) and old ones from later rows (anti dependences).
// lcd keeps both, so the result is that of the natural order, with no colouring. `block_map` names the loop whose
// iterations are tasks; the loop around it stays on the host.

#include "demos/demo.h"

namespace demos {

using namespace lcd;

/// The matrix holds only the entries off the diagonal.
inline void sweepSimple(Indices Ap, Indices Ai, Fixed<double> Ax, Fixed<double> diagonal, In<double> b, Out<double> x,
                        Int sweeps) {
  loop("sweep", 0, sweeps, [&](Int) {
    loop("i", 0, x.size(), [&](Int i) {
      Var sum = b[i];
      loop("j", Ap[i], Ap[i + 1], [&](Int j) { sum -= Ax[j] * x[Ai[j]]; });
      x[i] = sum / diagonal[i];
    });
  });
}

/// The diagonal is inside the matrix. The branch follows from the pattern, so a packed plan settles it once.
inline void sweepFull(Indices Ap, Indices Ai, Fixed<double> Ax, In<double> b, Out<double> x, Int sweeps) {
  loop("sweep", 0, sweeps, [&](Int) {
    loop("i", 0, x.size(), [&](Int i) {
      Var sum = b[i];
      Var diagonal = 0.0;
      loop("j", Ap[i], Ap[i + 1],
           [&](Int j) { when(Ai[j] == i, [&] { diagonal += Ax[j]; }, [&] { sum -= Ax[j] * x[Ai[j]]; }); });
      require(diagonal != 0, "zero diagonal in row", i);
      x[i] = sum / diagonal;
    });
  });
}

}  // namespace demos
