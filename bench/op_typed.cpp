// The lower solve in other value and index types, and as a transposed one.

#include "bench/op.h"
#include "bench/typed_solve.h"
#include "lcd/matrix_operations.h"

namespace lcd::bench {
namespace {

template <class T>
constexpr bool kIsSingle = std::same_as<decltype(std::real(T{})), float>;

template <class T>
T conjugateFor(Operation operation, T value) {
  if constexpr (ComplexMatrixValue<T>) return operation == Operation::ConjugateTranspose ? std::conj(value) : value;
  return value;
}

template <class T, class I>
Problem typedProblem(Operation operation, Subject& subject) {
  // A matrix's own values can take x out of single precision's range.
  Problem problem{.matrix = triangleOf(kIsSingle<T> ? normalized(subject.matrix()) : subject.matrix(), Triangle::Lower),
                  .triangle = operation == Operation::None ? Triangle::Lower : Triangle::Upper,
                  .normalized = kIsSingle<T> || subject.isNormalized(),
                  .input = randomVector(subject.matrix().rows, 1),
                  .operation = operation};
  const Matrix stored = operation == Operation::None ? problem.matrix : transposed(problem.matrix);
  SparseMatrix<T, I> typed{stored.rows,
                           stored.cols,
                           Storage::Csr,
                           {stored.offsets.begin(), stored.offsets.end()},
                           {stored.indices.begin(), stored.indices.end()},
                           {stored.values.begin(), stored.values.end()}};
  for (T& value : typed.values) value *= conjugateFor(operation, phaseOf<T>());
  problem.typed = std::move(typed);
  return problem;
}

Routine plan(const Problem& problem, const MatrixView<>& /*matrix*/, Operands& operands, const Options& options) {
  const auto planTyped = [&]<class T, class I>(TypedSolve<T, I>& solve) {
    const TriangularSolver<T, I> solver(solve.matrix.view,
                                        {.triangle = *problem.triangle, .operation = problem.operation}, options);
    return routineOf(solver.plan(), [solver, &solve] { solver.solve(solve.b, solve.x); });
  };
  return typedSetting("", problem, operands, planTyped).plan();
}

template <class T, class I>
void solveSerially(TypedSolve<T, I>& solve, Operation operation) {
  const I* offsets = solve.matrix.offsets.data();
  const I* indices = solve.matrix.indices.data();
  const T* values = solve.matrix.values.data();
  T* x = solve.x.data();
  std::copy_n(solve.b.data(), solve.b.size(), x);
  for (std::size_t i = 0; i < solve.x.size(); ++i) {
    T sum = x[i];
    if (operation == Operation::None) {
      for (I p = offsets[i]; p < offsets[i + 1] - 1; ++p) sum -= values[p] * x[indices[p]];
      x[i] = sum / values[offsets[i + 1] - 1];
    } else {
      x[i] = sum /= conjugateFor(operation, values[offsets[i]]);
      for (I p = offsets[i] + 1; p < offsets[i + 1]; ++p) x[indices[p]] -= conjugateFor(operation, values[p]) * sum;
    }
  }
}

Setting serial(const Problem& problem, Operands& operands) {
  return typedSetting("serial loop", problem, operands,
                      [&](auto& solve) { return Routine{.run = [&] { solveSerially(solve, problem.operation); }}; });
}

template <class T, class I = std::int32_t>
Op typedOp(std::string tag, Operation operation = Operation::None) {
  return {.name = "typed",
          .tags = {std::move(tag)},
          .make = std::bind_front(typedProblem<T, I>, operation),
          .plan = plan,
          .vendor = VendorRoutine::TypedSolve,
          .serial = serial,
          .error = sptrsvOp(Storage::Csr, Triangle::Lower).error,
          .errorBound = kIsSingle<T> ? 1e-4 : 1e-12};
}

}  // namespace

std::vector<Op> typedOps() {
  return {typedOp<float>("float"),
          typedOp<std::complex<float>>("complex-float"),
          typedOp<std::complex<double>>("complex-double"),
          typedOp<double, std::int64_t>("int64"),
          typedOp<double>("transposed", Operation::Transpose),
          typedOp<std::complex<double>>("adjoint", Operation::ConjugateTranspose)};
}

}  // namespace lcd::bench
