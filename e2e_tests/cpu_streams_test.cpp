// The packed form on the CPU.

#include "e2e_tests/solver_examples.h"
#include "lcd/gauss_seidel.h"
#include "lcd/load_matrix.h"
#include "test_support/adjusted_scheduler.h"

namespace lcd::test::examples {
namespace {

Options onThreads(Tiling tiling) {
  const auto tile = [tiling](Schedule& schedule, const SchedulingProblem&) {
    schedule.serial = false;
    schedule.tiling = tiling;
  };
  return {.scheduler = adjustedScheduler(tile), .device = Target::Cpu};
}

TEST(CpuStreams, OnlyAPlanThatRunsOftenIsPacked) {
  const Matrix a = loadMatrix("gen:5pt-40");
  const Schedule often = TriangularSolver(a, {}, {.device = Target::Cpu}).plan().schedule();
  EXPECT_EQ(often.form, Form::Packed);
  EXPECT_TRUE(often.serial);
  EXPECT_EQ(TriangularSolver(a, {}, {.expected_runs = 1, .device = Target::Cpu}).plan().schedule().form, Form::Direct);
}

TEST(CpuStreams, ThreadsGiveTheBitsOfOneThreadInEveryTiling) {
  const Matrix a = loadMatrix("gen:27pt-16");
  const Vector b = oneUpTo(a.rows);
  const auto swept = [&](const Options& options) {
    const GaussSeidel sweeps(a, {.sweep = Sweep::Symmetric}, options);
    Vector x(a.rows, 1);
    for (int run = 0; run < 20; ++run) sweeps.sweep({}, b, x);
    return x;
  };
  const Vector expected = swept({.device = Target::Cpu});
  EXPECT_TRUE(near(expected, swept({.form = Form::Direct, .device = Target::Cpu})));
  for (const Tiling tiling : {Tiling{1, 1, 16}, Tiling{9, 7, 100}, Tiling{50, 1, 4096}})
    EXPECT_EQ(swept(onThreads(tiling)), expected);
}

TEST(CpuStreams, TheEarliestZeroPivotIsReportedWhateverTileHasIt) {
  Matrix lower = triangleOf(loadMatrix("gen:5pt-50"), Triangle::Lower);
  for (const int row : {49, 50, 2000}) lower.values[lower.offsets[row + 1] - 1] = 0;
  const TriangularSolver solver(lower, {}, onThreads({5, 5, 64}));
  EXPECT_THAT([&] { solved(solver, Vector(lower.rows, 1)); }, throwsWith<LoopFailure>("zero pivot at row 49"));
}

}  // namespace
}  // namespace lcd::test::examples
