#include "bench/backward_error.h"
#include "bench/op.h"

namespace lcd::bench {
namespace {

Routine plan(const Problem& problem, const MatrixView<>& matrix, Operands& operands, const Options& options) {
  const GaussSeidel<> smoother(matrix, {.sweep = problem.sweep}, options);
  return routineOf(smoother.plan(), [smoother, &operands] { smoother.sweep(operands.input, operands.output); });
}

void relax(const Matrix& a, int row, const double* b, double* x) {
  double sum = b[row];
  int p = a.offsets[row];
  for (; a.indices[p] < row; ++p) sum -= a.values[p] * x[a.indices[p]];
  const double diagonal = a.values[p];
  while (++p < a.offsets[row + 1]) sum -= a.values[p] * x[a.indices[p]];
  x[row] = sum / diagonal;
}

Setting serial(const Problem& problem, Operands& operands) {
  return serialLoop([&] {
    const Matrix& a = problem.matrix;
    for (int row = 0; row < a.rows; ++row) relax(a, row, operands.input.data(), operands.output.data());
    if (problem.sweep == Sweep::Symmetric)
      for (int row = a.rows - 1; row >= 0; --row) relax(a, row, operands.input.data(), operands.output.data());
  });
}

/// Of (L + D) x + U start = b.
double forwardError(const Problem& problem, const Routine&, std::span<const double> x) {
  const Matrix& a = problem.matrix;
  return worstRow(a, [&](int row) {
    Equation equation(problem.input[row]);
    for (int p = a.offsets[row]; p < a.offsets[row + 1]; ++p)
      equation.addTerm(a.values[p] * (a.indices[p] <= row ? x : problem.start)[a.indices[p]]);
    return equation.error();
  });
}

/// Of (L + D) h + U start = b. The iterate between the two sweeps is gone, but their equations give
/// h = x + D^-1 U (x - start), up to the rounding in both.
double symmetricError(const Problem& problem, const Routine&, std::span<const double> x) {
  const Matrix& a = problem.matrix;
  const std::vector<Equation> minusH = equationsOf(a, [&](int row) {
    int p = a.offsets[row];
    while (a.indices[p] < row) ++p;
    const double diagonal = a.values[p];
    Equation sum(0);
    sum.addTerm(x[row]);
    while (++p < a.offsets[row + 1]) {
      sum.addTerm(a.values[p] / diagonal * x[a.indices[p]]);
      sum.addTerm(-a.values[p] / diagonal * problem.start[a.indices[p]]);
    }
    return sum;
  });
  // A term's magnitude is that of all that was rounded on the way to it: for h, the backward sweep's own row too.
  const std::vector<Equation> rounded = equationsOf(a, [&](int row) {
    Equation sum(problem.input[row]);
    int p = a.offsets[row];
    for (; a.indices[p] < row; ++p) sum.addTerm(a.values[p] * minusH[a.indices[p]].residual());
    return Equation(minusH[row].scale() + sum.scale() / std::abs(a.values[p]));
  });
  return worstRow(a, [&](int row) {
    Equation equation(problem.input[row]);
    for (int p = a.offsets[row]; p < a.offsets[row + 1]; ++p) {
      const int k = a.indices[p];
      if (k <= row)
        equation.addTerm(-a.values[p] * minusH[k].residual(), std::abs(a.values[p]) * rounded[k].scale());
      else
        equation.addTerm(a.values[p] * problem.start[k]);
    }
    return equation.error();
  });
}

}  // namespace

Op gaussSeidelOp(Sweep sweep) {
  const bool symmetric = sweep == Sweep::Symmetric;
  const auto make = [=](Subject& subject) {
    const Matrix& a = subject.matrix();
    return Problem{.matrix = a,
                   .normalized = subject.isNormalized(),
                   .input = randomVector(a.rows, 1),
                   .start = randomVector(a.rows, 2),
                   .sweep = sweep};
  };
  Op op{.name = "gauss-seidel",
        .tags = {symmetric ? "symmetric" : "forward"},
        .make = make,
        .plan = plan,
        .vendor = VendorRoutine::Sweep,
        .serial = serial,
        .error = symmetric ? symmetricError : forwardError};
  op.problemName = op.fullName();
  return op;
}

}  // namespace lcd::bench
