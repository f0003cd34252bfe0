#include "bench/backward_error.h"
#include "bench/op.h"
#include "lcd/parallel.h"

namespace lcd::bench {
namespace {

void multiply(const Indices& Ap, const Indices& Ai, const Fixed<double>& Ax, const In<double>& x,
              const Out<double>& y) {
  loop("i", 0, y.size(), [&](const Int& i) {
    Var sum = 0.0;
    loop("j", Ap[i], Ap[i + 1], [&](const Int& j) { sum += Ax[j] * x[Ai[j]]; });
    y[i] = sum;
  });
}

Routine plan(const Problem&, const MatrixView<>& a, Operands& operands, const Options& options) {
  const auto product =
      parallel(multiply, options).plan(a.offsets, a.indices, a.values, operands.input, operands.output);
  return routineOf(product, [product, &operands] { product.run({}, operands.input, operands.output); });
}

Setting serial(const Problem& problem, Operands& operands) {
  return serialLoop([&] {
    const Matrix& a = problem.matrix;
    const double* x = operands.input.data();
    for (int row = 0; row < a.rows; ++row) {
      double sum = 0;
      for (int p = a.offsets[row]; p < a.offsets[row + 1]; ++p) sum += a.values[p] * x[a.indices[p]];
      operands.output.data()[row] = sum;
    }
  });
}

double error(const Problem& problem, const Routine&, std::span<const double> y) {
  const Matrix& a = problem.matrix;
  return worstRow(a, [&](int row) {
    Equation equation(y[row]);
    for (int p = a.offsets[row]; p < a.offsets[row + 1]; ++p)
      equation.addTerm(a.values[p] * problem.input[a.indices[p]]);
    return equation.error();
  });
}

}  // namespace

Op spmvOp() {
  const auto make = [](Subject& subject) {
    return Problem{.matrix = subject.original(), .input = randomVector(subject.original().cols, 1)};
  };
  return {.name = "spmv", .make = make, .plan = plan, .vendor = VendorRoutine::Spmv, .serial = serial, .error = error};
}

}  // namespace lcd::bench
