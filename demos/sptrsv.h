#pragma once

// Lesson 1: a sparse triangular solve, L x = b.
//
// Write the serial loop with `loop` in place of `for`. Row i needs the rows that its entries name, and lcd finds out
// from the pattern which rows can run together. The type of a parameter says when it is read: `Indices`, `Int` and
// `Fixed` when the plan is made, `In` and `Out` in every run.

#include "demos/demo.h"

namespace demos {

using namespace lcd;

/// By rows: each one gathers from the rows solved before it. The diagonal is a row's last entry.
inline void solveCsr(Indices Ap, Indices Ai, Fixed<double> Ax, In<double> b, Out<double> x, Int n) {
  loop("i", 0, n, [&](Int i) {
    const Int diagonal = Ap[i + 1] - 1;
    Var sum = b[i];
    loop("j", Ap[i], diagonal, [&](Int j) { sum -= Ax[j] * x[Ai[j]]; });
    x[i] = sum / Ax[diagonal];
  });
}

/// By columns: each solved unknown is scattered into later rows. The diagonal is a column's first entry.
inline void solveCsc(Indices Ap, Indices Ai, Fixed<double> Ax, In<double> b, Out<double> x, Int n) {
  loop("copy", 0, n, [&](Int i) { x[i] = b[i]; });
  loop("i", 0, n, [&](Int i) {
    const Var solved = x[i] / Ax[Ap[i]];
    x[i] = solved;
    loop("j", Ap[i] + 1, Ap[i + 1], [&](Int j) { x[Ai[j]] -= Ax[j] * solved; });
  });
}

}  // namespace demos
