// What the scheduler picks for a GPU, and how the options constrain it.

#include "lcd/triangular_solver.h"
#include "transform_tests/helpers.h"

namespace lcd::test {
namespace {

Schedule scheduleOf(const Options& options, const std::string& matrix = "5pt-12") {
  return planSolve(solveCsr, lowerOf(matrix), onGpu(options)).schedule();
}

TEST(Scheduler, PackingNeedsEnoughRunsToPay) {
  EXPECT_EQ(scheduleOf({}, "5pt-40").form, Form::Staged);
  EXPECT_EQ(scheduleOf({.expected_runs = 100}, "5pt-40").form, Form::Packed);
  const Schedule once = scheduleOf({.expected_runs = 1});
  EXPECT_EQ(once.form, Form::Direct);
  EXPECT_THAT(once.reason, HasSubstr("would not pay in 1 run"));
}

TEST(Scheduler, ThePatternDecidesWhetherAFewRunsPay) {
  EXPECT_EQ(scheduleOf({.expected_runs = 10}, "chain-1600").form, Form::Packed);
  EXPECT_EQ(scheduleOf({.expected_runs = 10}, "5pt-40").form, Form::Direct);
}

TEST(Scheduler, WithoutAnInspectorTheLevelsDecide) {
  const Options options{.function_props = {triangularity(0, 1, Side::Lower)}, .expected_runs = 100};
  EXPECT_EQ(scheduleOf(options, "5pt-200").form, Form::Packed);
  EXPECT_EQ(scheduleOf(options, "shuffled-5pt-200").form, Form::Direct);
}

TEST(Scheduler, ManyColumnsOfAShallowMatrixRunSideBySideInTheDirectForm) {
  const Options options{.function_props = {triangularity(0, 1, Side::Lower)}, .expected_columns = 32};
  const Schedule shallow = scheduleOf(options, "shuffled-27pt-30");
  EXPECT_EQ(shallow.form, Form::Direct);
  EXPECT_TRUE(shallow.by_level);
  EXPECT_NE(scheduleOf(options, "chain-1600").form, Form::Direct);
}

TEST(Scheduler, LayoutsAreComparedOnlyIfTheRunsRepayIt) {
  EXPECT_THAT(scheduleOf({.form = Form::Packed, .expected_runs = 10}, "5pt-100").reason, HasSubstr("would not pay"));
  EXPECT_THAT(scheduleOf({.form = Form::Packed, .expected_runs = 100'000}, "5pt-100").reason,
              HasSubstr("the fastest of"));
}

TEST(Scheduler, WideValuesGetFewerTermsInFlightAndSmallerBlocks) {
  const auto packed = [](const auto& matrix) {
    return TriangularSolver(matrix, {}, onGpu({.form = Form::Packed})).plan().schedule();
  };
  const Matrix real = lowerOf("27pt-24");
  const SparseMatrix<std::complex<double>> wide{real.rows,    real.cols,    real.storage,
                                                real.offsets, real.indices, {real.values.begin(), real.values.end()}};
  EXPECT_EQ(packed(real).unroll, 8);
  EXPECT_LE(packed(wide).unroll, 4);
  EXPECT_LE(packed(wide).threads_per_block, 512);
}

TEST(Scheduler, LongRowsGetAWarpAndShortOnesALane) {
  const Options flagged{.dependence_protocol = DependenceProtocol::Flags};
  EXPECT_EQ(scheduleOf(flagged, "fem3-4").lanes_per_task, 32);
  EXPECT_EQ(scheduleOf(flagged, "5pt-12").lanes_per_task, 1);
}

TEST(Scheduler, IndependentTasksAreOneLaunchWithoutWaits) {
  const auto scale = [](Out<double> x) { loop("i", 0, x.size(), [&](Int i) { x[i] *= 2; }); };
  const Schedule schedule = parallel(scale, onGpu()).plan(ofSize<double>(1000)).schedule();
  EXPECT_EQ(schedule.mode, ExecutionMode::Wavefront);
  EXPECT_EQ(schedule.protocol, DependenceProtocol::Auto);
}

TEST(Scheduler, ExplainShowsTheGraphTheScheduleAndItsReason) {
  const auto plan = planSolve(solveCsr, lowerOf("5pt-4"), onGpu());
  ASSERT_THAT(plan.schedule().reason, Not(IsEmpty()));
  EXPECT_THAT(plan.explain(), AllOf(HasSubstr("16 nodes, 24 edges, 7 levels, widest 4"),
                                    HasSubstr(toString(plan.schedule())), HasSubstr(plan.schedule().reason)));
}

TEST(GpuOptions, ThreadsPerBlockReachesTheKernel) {
  for (const Form form : {Form::Direct, Form::Packed})
    EXPECT_EQ(scheduleOf({.threads_per_block = 96, .form = form}).threads_per_block, 96);
  const auto plan = planSolve(solveCsr, lowerOf("5pt-4"), onGpu({.threads_per_block = 96, .form = Form::Direct}));
  EXPECT_THAT(plan.emit(Stage::Asm), HasSubstr(".maxntid 96"));
}

TEST(GpuOptions, ThreadMapSpreadsAnInnerLoopOverAWarp) {
  const auto assemblyWith = [](const std::string& name) {
    return planSolve(solveCsr, lowerOf("5pt-4"),
                     onGpu({.thread_map = name, .dependence_protocol = DependenceProtocol::Flags}))
        .emit(Stage::Asm);
  };
  EXPECT_THAT(assemblyWith("j"), HasSubstr("shfl.sync"));
  EXPECT_THAT(assemblyWith(""), Not(HasSubstr("shfl.sync")));
}

TEST(GpuOptions, NWarpSetsTheLanesOfATask) {
  for (const int warps : {1, 2, 4}) {
    const Schedule schedule = scheduleOf({.thread_map = "j", .n_warp = warps});
    EXPECT_EQ(schedule.form, Form::Direct);
    EXPECT_EQ(schedule.lanes_per_task, 32 * warps);
  }
}

TEST(GpuOptions, ABlockMustSuitTheOtherOptions) {
  EXPECT_THAT([] { scheduleOf({.thread_map = "j", .threads_per_block = 256, .n_warp = 2}); },
              refusedWith("leave threads_per_block unset"));
  const Schedule fullest =
      scheduleOf({.thread_map = "j", .threads_per_block = 1024, .thread_unroll = 8, .form = Form::Packed});
  EXPECT_EQ(fullest.threads_per_block, 1024);
  EXPECT_EQ(fullest.unroll, 8);
}

}  // namespace
}  // namespace lcd::test
