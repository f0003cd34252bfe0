// Triangular solves: alone, with many right-hand sides, with their planning, and after a value update.

#include <cs.h>

#include "bench/backward_error.h"
#include "bench/op.h"
#include "lcd/matrix_operations.h"
#include "lcd/triangular_solver.h"

namespace lcd::bench {
namespace {

constexpr int kSolvesPerUpdate = 20;

Problem triangularProblem(const Subject& subject, Triangle triangle, std::size_t columns) {
  return {.matrix = triangleOf(subject.matrix(), triangle),
          .triangle = triangle,
          .normalized = subject.isNormalized(),
          .input = randomVector(subject.matrix().rows * columns, 1)};
}

Problem withMatrix(const Problem& problem, Matrix matrix) {
  return {.matrix = std::move(matrix),
          .triangle = problem.triangle,
          .normalized = problem.normalized,
          .input = problem.input};
}

Routine planSolve(const Problem& problem, const MatrixView<>& matrix, Operands& operands, const Options& options) {
  const TriangularSolver<> solver(matrix, {.triangle = *problem.triangle}, options);
  return {.run = [solver, &operands] { solver.solve(operands.input, operands.output); },
          .update = [solver](DeviceArray<double>& values) { solver.update({}, values); },
          .bytes = solver.bytes(),
          .plan = solver.plan()};
}

Routine planSolveMany(bool rowMajor, const Problem& problem, const MatrixView<>& matrix, Operands& operands,
                      Options options) {
  options.expected_columns = static_cast<int>(problem.columns());
  const TriangularSolver<> solver(matrix, {.triangle = *problem.triangle}, options);
  const Layout layout = rowMajor ? Layout::rowMajor(problem.columns()) : Layout::columnMajor(matrix.rows);
  const auto run = [=, &operands, columns = problem.columns()] {
    solver.solve({}, columns, operands.input, layout, operands.output, layout);
  };
  solver.prepare(problem.columns(), layout);
  return {.run = run, .layout = layout, .bytes = solver.bytes(), .plan = solver.plan()};
}

Setting cxsparse(const Problem& problem, Operands& operands) {
  const Matrix& matrix = problem.matrix;
  const bool lower = problem.triangle == Triangle::Lower;
  // CXSparse knows only CSC, in which a CSR triangle is the transpose of the opposite one.
  const auto solve =
      matrix.storage == Storage::Csc ? (lower ? cs_di_lsolve : cs_di_usolve) : (lower ? cs_di_utsolve : cs_di_ltsolve);
  const auto columns = std::make_shared<cs_di>(cs_di{.nzmax = matrix.entries(),
                                                     .m = matrix.rows,
                                                     .n = matrix.cols,
                                                     .p = const_cast<int*>(matrix.offsets.data()),
                                                     .i = const_cast<int*>(matrix.indices.data()),
                                                     .x = const_cast<double*>(matrix.values.data()),
                                                     .nz = -1});
  const auto run = [=, &operands] {
    for (std::size_t first = 0; first < operands.output.size(); first += columns->n)
      solve(columns.get(), operands.output.data() + first);
  };
  return {"CXSparse", [=, &operands] {
            return Routine{.run = run,
                           .prepare = [&operands] { operands.setOutputTo(operands.input); },
                           .update = [=](DeviceArray<double>& values) { columns->x = values.data(); },
                           .layout = Layout::columnMajor(columns->n)};
          }};
}

double error(const Problem& problem, const Routine& routine, std::span<const double> x) {
  const Matrix& a = (problem.updated ? *problem.updated : problem.csrTwin ? *problem.csrTwin : problem).matrix;
  const auto [rowStride, columnStride] = routine.layout;
  return worstRow(a, [&, columns = problem.columns()](int row) {
    double worst = 0;
    for (std::size_t column = 0; column < columns; ++column) {
      const std::size_t first = column * columnStride;
      Equation equation(problem.input[first + row * rowStride]);
      for (int p = a.offsets[row]; p < a.offsets[row + 1]; ++p)
        equation.addTerm(a.values[p] * x[first + a.indices[p] * rowStride]);
      worst = worseOf(worst, equation.error());
    }
    return worst;
  });
}

/// A lower CSR solve under another name.
Op derivedOp(std::string name, std::vector<std::string> tags = {}, Storage storage = Storage::Csr) {
  Op op = sptrsvOp(storage, Triangle::Lower);
  op.name = std::move(name);
  op.tags = std::move(tags);
  return op;
}

Op sptrsmOp(int columns, bool rowMajor) {
  Op op = derivedOp("sptrsm", {std::to_string(columns), rowMajor ? "row-major" : "column-major"});
  op.make = [=](Subject& subject) { return triangularProblem(subject, Triangle::Lower, columns); };
  op.problemName = op.name + op.tags[0];
  op.plan = std::bind_front(planSolveMany, rowMajor);
  op.vendor = VendorRoutine::SolveMany;
  return op;
}

Op totalOp(int runs, Storage storage) {
  Op op = derivedOp("total-" + std::to_string(runs), {nameOf(storage)}, storage);
  op.setup = Setup::Planning;
  op.runs = runs;
  return op;
}

Op refreshOp() {
  Op op = derivedOp("refresh");
  // The plan starts from other values, so an update that does nothing fails the check.
  op.make = [solve = op](Subject& subject) {
    const SharedProblem after = problemOf(solve, subject);
    Problem before = withMatrix(*after, after->matrix);
    before.updated = after;
    const Vector noise = randomVector(before.matrix.values.size(), 3);
    for (std::size_t p = 0; p < noise.size(); ++p) before.matrix.values[p] *= 1 + noise[p] / 100;
    return before;
  };
  op.problemName = op.name;
  op.setup = Setup::Update;
  op.runs = kSolvesPerUpdate;
  return op;
}

}  // namespace

Op sptrsvOp(Storage storage, Triangle triangle) {
  const auto make = [=](Subject& subject) {
    if (storage == Storage::Csr) return triangularProblem(subject, triangle, 1);
    const SharedProblem csr = problemOf(sptrsvOp(Storage::Csr, triangle), subject);
    Problem csc = withMatrix(*csr, withStorage(csr->matrix, storage));
    csc.csrTwin = csr;
    return csc;
  };
  Op op{.name = "sptrsv",
        .tags = {nameOf(storage), nameOf(triangle)},
        .make = make,
        .plan = planSolve,
        .vendor = VendorRoutine::Solve,
        .serial = cxsparse,
        .error = error};
  op.problemName = op.fullName();
  return op;
}

std::vector<Op> solveOps() {
  std::vector<Op> ops;
  for (const Triangle triangle : {Triangle::Lower, Triangle::Upper})
    for (const Storage storage : {Storage::Csr, Storage::Csc}) ops.push_back(sptrsvOp(storage, triangle));
  for (const int columns : {8, 32})
    for (const bool rowMajor : {true, false}) ops.push_back(sptrsmOp(columns, rowMajor));
  for (const int runs : {1, 100})
    for (const Storage storage : {Storage::Csr, Storage::Csc}) ops.push_back(totalOp(runs, storage));
  ops.push_back(refreshOp());
  return ops;
}

}  // namespace lcd::bench
