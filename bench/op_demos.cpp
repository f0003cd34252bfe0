// The loops of demos/, with default options: beside the library's where it has one, and else beside their serial C++.

#include "bench/backward_error.h"
#include "bench/op.h"
#include "demos/flow_accumulation.h"
#include "demos/gauss_seidel.h"
#include "demos/iir_filter.h"
#include "demos/kaczmarz.h"
#include "demos/longest_path.h"
#include "demos/projected_gauss_seidel.h"
#include "demos/sptrsv.h"

namespace lcd::bench {
namespace {

/// Plans a loop that takes a matrix, b, x and then `last`.
Routine planOnMatrix(const auto& loop, const MatrixView<>& a, Operands& operands, auto... last) {
  const auto plan = loop.plan(a.offsets, a.indices, a.values, operands.input, operands.output, last...);
  return routineOf(plan, [plan, &operands] { plan.run({}, operands.input, operands.output); });
}

Op besideTheLibrary(Op op, Planner demo) {
  op.name = "demo-" + op.name;
  op.vendor.reset();
  op.library = std::exchange(op.plan, std::move(demo));
  return op;
}

Op demoSolveOp(Storage storage) {
  return besideTheLibrary(sptrsvOp(storage, Triangle::Lower), [=](const Problem&, const MatrixView<>& a,
                                                                  Operands& operands, const Options& options) {
    return planOnMatrix(parallel(storage == Storage::Csr ? demos::solveCsr : demos::solveCsc, options), a, operands,
                        a.rows);
  });
}

Routine planDemoSweep(const Problem&, const MatrixView<>& a, Operands& operands, Options options) {
  options.block_map = "i";
  return planOnMatrix(parallel(demos::sweepFull, options), a, operands, 1);
}

/// Relative to the largest element of the serial result.
double differenceFromSerial(const Problem& problem, const Routine&, std::span<const double> output) {
  const double difference = worstRow(problem.matrix, [&](int i) { return std::abs(output[i] - problem.expected[i]); });
  return difference == 0 ? 0
                         : difference / worstRow(problem.matrix, [&](int i) { return std::abs(problem.expected[i]); });
}

using BoundLoop = std::function<void(std::span<double> output)>;
/// Does what a serial loop needs done once, and gives the loop.
using SerialLoop = BoundLoop (*)(const Problem& problem);

Op besideSerialLoop(std::string name, Problem (*make)(const Matrix& matrix), Planner plan, SerialLoop serial) {
  const auto makeWithResult = [=](Subject& subject) {
    Problem problem = make(subject.original());
    problem.input = randomVector(problem.matrix.rows, 1);
    problem.expected = problem.start;
    problem.expected.resize(problem.outputSize());
    serial(problem)(problem.expected);
    return problem;
  };
  const auto setting = [=](const Problem& problem, Operands& operands) {
    return serialLoop([loop = serial(problem), &output = operands.output] { loop({output.data(), output.size()}); });
  };
  return {.name = std::move(name),
          .make = makeWithResult,
          .plan = std::move(plan),
          .serial = setting,
          .error = differenceFromSerial};
}

Op longestPathOp() {
  return besideSerialLoop(
      "longest-path", [](const Matrix& a) { return Problem{.matrix = strictTriangleOf(a, Triangle::Lower)}; },
      [](const Problem&, const MatrixView<>& a, Operands& operands, const Options& options) {
        const auto plan = parallel(demos::longestPaths, options).plan(a.offsets, a.indices, a.values, operands.output);
        return routineOf(plan, [plan, &operands] { plan.run({}, operands.output); });
      },
      [](const Problem& problem) -> BoundLoop {
        return std::bind_front(demos::longestPathsSerially, std::cref(problem.matrix));
      });
}

Op flowAccumulationOp() {
  return besideSerialLoop(
      "flow-accumulation", [](const Matrix& a) { return Problem{.matrix = a, .start = Vector(a.rows, 1)}; },
      [](const Problem& problem, const MatrixView<>&, Operands& operands, const Options& options) {
        const demos::Terrain terrain(problem.matrix, problem.input);
        const auto plan =
            parallel(demos::accumulateFlow, options).plan(terrain.highestFirst, terrain.downhill, operands.output);
        return routineOf(plan, [plan, &operands] { plan.run({}, operands.output); });
      },
      [](const Problem& problem) -> BoundLoop {
        return std::bind_front(demos::accumulateFlowSerially, demos::Terrain(problem.matrix, problem.input));
      });
}

Problem sweepProblem(const Matrix& a) {
  return {.matrix = normalized(a), .normalized = true, .start = Vector(a.rows, demos::kUpper / 2)};
}

Op kaczmarzOp() {
  return besideSerialLoop(
      "kaczmarz", sweepProblem,
      [](const Problem&, const MatrixView<>& a, Operands& operands, const Options& options) {
        return planOnMatrix(parallel(demos::kaczmarzSweep, options), a, operands);
      },
      [](const Problem& problem) -> BoundLoop {
        return std::bind_front(demos::kaczmarzSweepSerially, std::cref(problem.matrix), std::span(problem.input));
      });
}

Op projectedGaussSeidelOp() {
  using demos::kLower, demos::kUpper;
  return besideSerialLoop(
      "projected-gauss-seidel", sweepProblem,
      [](const Problem& problem, const MatrixView<>& a, Operands& operands, const Options& options) {
        const auto plan = parallel(demos::projectedSweep, options)
                              .plan(a.offsets, a.indices, a.values, diagonalOf(problem.matrix), operands.input,
                                    operands.output, kLower, kUpper);
        return routineOf(plan, [plan, &operands] { plan.run({}, operands.input, operands.output, kLower, kUpper); });
      },
      [](const Problem& problem) -> BoundLoop {
        return std::bind_front(demos::projectedSweepSerially, std::cref(problem.matrix), diagonalOf(problem.matrix),
                               std::span(problem.input));
      });
}

/// The matrix only gives the number of samples.
Op iirFilterOp() {
  return besideSerialLoop(
      "iir-filter",
      [](const Matrix& a) {
        return Problem{.matrix = {.rows = a.rows, .cols = a.rows, .offsets = std::vector(a.rows + 1, 0)}};
      },
      [](const Problem&, const MatrixView<>&, Operands& operands, const Options& options) {
        const auto plan = parallel(demos::filter, options)
                              .plan(demos::kFeedforward, demos::kFeedback, operands.input, operands.output);
        return routineOf(plan, [plan, &operands] { plan.run({}, operands.input, operands.output); });
      },
      [](const Problem& problem) -> BoundLoop {
        return std::bind_front(demos::filterSerially, std::span(problem.input));
      });
}

}  // namespace

std::vector<Op> demoOps() {
  return {demoSolveOp(Storage::Csr),
          demoSolveOp(Storage::Csc),
          besideTheLibrary(gaussSeidelOp(Sweep::Forward), planDemoSweep),
          longestPathOp(),
          flowAccumulationOp(),
          kaczmarzOp(),
          projectedGaussSeidelOp(),
          iirFilterOp()};
}

}  // namespace lcd::bench
