// Whole solves of A x = b, beside the same method in Eigen on one core.

#include <fmt/format.h>
#include <tbb/parallel_for.h>

#include <Eigen/IterativeLinearSolvers>
#include <algorithm>

#include "bench/op.h"
#include "lcd/linear_solver.h"
#include "lcd/matrix_operations.h"

namespace lcd::bench {
namespace {

constexpr double kTolerance = 1e-8;
/// The baselines stop on their own estimate of the residual, which can be a little below the true one.
constexpr double kResidualBound = 2 * kTolerance;
/// A matrix that takes more than half of these is left out.
constexpr int kMostIterations = 4000;
/// A solve on one core of a larger matrix would take longer than the benchmark.
constexpr int kMostEntriesToScreen = 2'000'000;
constexpr int kNewtonIterations = 15;

using EigenMatrix = Eigen::Map<const Eigen::SparseMatrix<double, Eigen::RowMajor>>;

/// A preconditioner as Eigen takes it. For a symmetric matrix it equals IC0, and on whole blocks block ILU0.
struct SerialIlu0 {
  void compute(const auto& /*matrix*/) {}
  static Eigen::ComputationInfo info() { return Eigen::Success; }
  [[nodiscard]] Eigen::VectorXd solve(const Eigen::VectorXd& b) const {
    Eigen::VectorXd x(b.size());
    applySerially(*factors, b.data(), x.data());
    return x;
  }
  const Matrix* factors = nullptr;
};

/// Gives the number of iterations.
template <class Solver>
std::int64_t solveWithEigen(const Problem& problem, const Matrix& a, const Matrix& factors, double* x) {
  const EigenMatrix matrix(a.rows, a.cols, a.entries(), a.offsets.data(), a.indices.data(), a.values.data());
  Solver solver(matrix);
  solver.preconditioner().factors = &factors;
  solver.setTolerance(problem.tolerance).setMaxIterations(problem.mostIterations);
  Eigen::VectorXd::Map(x, a.rows) = solver.solve(Eigen::VectorXd::Map(problem.input.data(), a.rows));
  // Eigen's CG leaves out the iteration in which it converges.
  return solver.iterations() + (problem.method == Method::Cg ? 1 : 0);
}

std::int64_t solveSerially(const Problem& problem, const Matrix& a, const Matrix& factors, double* x) {
  using Sparse = EigenMatrix::PlainObject;
  return problem.method == Method::Cg
             ? solveWithEigen<Eigen::ConjugateGradient<Sparse, Eigen::Lower | Eigen::Upper, SerialIlu0>>(problem, a,
                                                                                                         factors, x)
             : solveWithEigen<Eigen::BiCGSTAB<Sparse, SerialIlu0>>(problem, a, factors, x);
}

Setting eigen(const Problem& problem, Operands& operands) {
  struct State {
    const Matrix* a;
    Matrix factors;
    std::int64_t iterations = 0;
  };
  // Eigen's users have no blocks to convert, so that is not timed.
  const auto scalarsOf = [&](const Problem& of) {
    return std::make_shared<const Matrix>(withoutBlocks(BlockMatrix<>{of.matrix, problem.shape}));
  };
  return {"Eigen", [&, before = scalarsOf(problem), after = problem.updated ? scalarsOf(*problem.updated) : nullptr] {
            const auto state = std::make_shared<State>(State{before.get(), serialIlu0(*before)});
            const auto run = [&, state] {
              state->iterations = solveSerially(problem, *state->a, state->factors, operands.output.data());
            };
            const auto update = [&operands, state, before, after](DeviceArray<double>& values) {
              state->a = (&values == &operands.newValues ? after : before).get();
              state->factors = serialIlu0(*state->a);
            };
            return Routine{.run = run, .update = update, .iterations = [state] { return state->iterations; }};
          }};
}

Routine plan(const Problem& problem, const MatrixView<>& matrix, Operands& operands, const Options& options) {
  const LinearSolver<> solver(
      {matrix, problem.shape},
      {.method = problem.method,
       .preconditioner = problem.method == Method::Cg ? PreconditionerChoice::Ic0 : PreconditionerChoice::Ilu0,
       .iteration = {.tolerance = problem.tolerance, .max_iterations = problem.mostIterations}},
      options);
  const auto iterations = std::make_shared<std::int64_t>();
  return {.run = [=, &operands] { *iterations = solver.solve(operands.input, operands.output).iterations; },
          .update = [solver](DeviceArray<double>& values) { solver.update({}, values); },
          .iterations = [iterations] { return *iterations; },
          .bytes = solver.bytes(),
          .plan = solver.plan(),
          .lastPlan = [solver] { return solver.plan(); }};
}

double relativeResidual(const Problem& problem, const Routine&, std::span<const double> x) {
  const Matrix& stored = (problem.updated ? *problem.updated : problem).matrix;
  using Block = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const std::ptrdiff_t size = problem.shape.size;
  Eigen::VectorXd product = Eigen::VectorXd::Zero(std::ssize(x));
  tbb::parallel_for(0, stored.rows, [&](int row) {
    for (int p = stored.offsets[row]; p < stored.offsets[row + 1]; ++p)
      product.segment(row * size, size) += Block::Map(&stored.values[p * size * size], size, size)
                                               .lazyProduct(Eigen::VectorXd::Map(&x[stored.indices[p] * size], size));
  });
  const auto b = Eigen::VectorXd::Map(problem.input.data(), std::ssize(x));
  return (b - product).norm() / b.norm();
}

/// -1 off the diagonal, and on it as many as the longest row has.
Matrix laplacianOf(Matrix a) {
  int longest = 2;
  for (int row = 0; row < a.rows; ++row) longest = std::max(longest, a.offsets[row + 1] - a.offsets[row]);
  for (int row = 0; row < a.rows; ++row)
    for (int p = a.offsets[row]; p < a.offsets[row + 1]; ++p) a.values[p] = a.indices[p] == row ? longest - 1 : -1;
  return a;
}

/// Throws `Excluded` unless the serial method converges.
void screen(Problem problem) {
  const Matrix& a = problem.matrix;
  const bool isCg = problem.method == Method::Cg;
  if (isCg && transposed(a) != a) throw Excluded("it is not symmetric");
  const Matrix factors = serialIlu0(a);
  if (!std::ranges::all_of(diagonalOf(factors), [&](double pivot) { return (isCg ? pivot : std::abs(pivot)) > 0; }))
    throw Excluded(isCg ? "IC0 breaks down" : "ILU0 breaks down");
  problem.mostIterations /= 2;
  Vector x(a.rows);
  solveSerially(problem, a, factors, x.data());
  if (!(relativeResidual(problem, {}, x) <= kResidualBound))
    throw Excluded(fmt::format("Eigen does not converge in {} iterations", problem.mostIterations));
}

Problem makeSystem(Method method, Subject& subject) {
  if (subject.isNormalized()) throw Excluded("its diagonal is incomplete");
  Problem problem{.matrix = subject.isGenerated() ? laplacianOf(subject.matrix()) : subject.matrix(),
                  .start = Vector(subject.matrix().rows),
                  .method = method,
                  .tolerance = kTolerance,
                  .mostIterations = kMostIterations};
  problem.input = multiply(problem.matrix, Vector(problem.matrix.rows, 1));
  if (problem.matrix.entries() <= kMostEntriesToScreen) screen(problem);
  return problem;
}

/// A block for each entry of the matrix: its Laplacian's value times the identity, with noise and a heavier diagonal.
Problem makeNewtonStep(int size, Subject& subject) {
  constexpr double kDominance = 1.25;
  const Matrix laplacian = laplacianOf(subject.matrix());
  const BlockShape shape{size};
  const auto jacobian = [&](unsigned seed) {
    Matrix blocks = laplacian;
    blocks.values = randomVector(laplacian.values.size() * shape.area(), seed);
    for (double& value : blocks.values) value /= 4 * size;
    for (std::size_t p = 0; p < laplacian.values.size(); ++p)
      for (int k = 0; k < size; ++k)
        blocks.values[p * shape.area() + k * (size + 1)] +=
            laplacian.values[p] * (laplacian.values[p] > 0 ? kDominance : 1);
    return blocks;
  };
  const std::size_t unknowns = static_cast<std::size_t>(laplacian.rows) * size;
  return {.matrix = jacobian(2),
          .input = randomVector(unknowns, 1),
          .start = Vector(unknowns),
          .updated = std::make_shared<Problem>(Problem{.matrix = jacobian(3)}),
          .shape = shape,
          .method = Method::BiCgStab,
          .mostIterations = kNewtonIterations};
}

Op krylovOp(std::string name, std::function<Problem(Subject&)> make, Setup setup) {
  return {.name = std::move(name),
          .make = std::move(make),
          .plan = plan,
          .vendor = VendorRoutine::Krylov,
          .serial = eigen,
          .error = relativeResidual,
          .setup = setup,
          .work = [](const Matrix& matrix) { return static_cast<double>(matrix.values.size()); },
          .errorBound = kResidualBound};
}

}  // namespace

std::vector<Op> krylovOps() {
  std::vector ops{krylovOp("pcg", std::bind_front(makeSystem, Method::Cg), Setup::Planning),
                  krylovOp("bicgstab", std::bind_front(makeSystem, Method::BiCgStab), Setup::Planning)};
  ops.front().rival = VendorRoutine::JacobiCg;
  for (const int size : {3, 5})
    ops.emplace_back(krylovOp("newton", std::bind_front(makeNewtonStep, size), Setup::Update)).tags = {
        std::to_string(size)};
  return ops;
}

}  // namespace lcd::bench
