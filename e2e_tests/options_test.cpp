#include <numeric>
#include <set>

#include "e2e_tests/harness.h"
#include "test_support/adjusted_scheduler.h"
#include "test_support/occurrences.h"
#include "test_support/sample_loops.h"

namespace lcd::test::sample {
namespace {

using testing::HasSubstr;
using enum DependenceProtocol;

class LoopOptions : public OnEveryTarget {
 protected:
  /// Plans a solve, and checks two runs of it. The longest rows have more entries than a warp has lanes.
  static PlanBase checkedSolve(const Options& options, Storage storage = Storage::Csr) {
    const Matrix L = lowerOf("fem3-4", storage);
    auto plan = planSolve(storage == Storage::Csr ? solveCsr : solveCsc, L, onTarget(options));
    for (const double first : {1.0, -1000.0}) {
      Vector b(L.rows);
      Vector x(L.rows);
      std::iota(b.begin(), b.end(), first);
      plan.run({}, b, x);
      EXPECT_LE(backwardError(L, x, b), 1e-13) << toString(plan.schedule());
    }
    return plan;
  }

  static void expectRefusal(const Options& options, const std::string& text) {
    EXPECT_THAT([&] { planSolve(solveCsc, lowerOf("5pt-4", Storage::Csc), onTarget(options)); },
                throwsWith<InputError>(text));
  }
};

TEST_P(LoopOptions, BlockMapChoosesTheTasks) {
  const auto prefixSums = [](Out<double> x) {
    loop("row", 0, 3, [&](Int row) { loop("column", 1, 4, [&](Int k) { x[4 * row + k] += x[4 * row + k - 1]; }); });
  };
  for (const auto& [name, tasks] : {std::pair{"", 3}, {"row", 3}, {"column", 9}}) {
    Vector x(12, 1);
    const Options options{.block_map = name, .execution_mode = ExecutionMode::Wavefront, .form = Form::Direct};
    const auto plan = parallel(prefixSums, onTarget(options)).plan(x);
    plan.run({}, x);
    EXPECT_EQ(x, (Vector{1, 2, 3, 4, 1, 2, 3, 4, 1, 2, 3, 4}));
    EXPECT_THAT(plan.explain(), HasSubstr(tasks == 3 ? "loop \"row\"" : "loop \"column\""));
    if (tasks == 9) EXPECT_EQ(plan.statistics().value().tasks, tasks);
  }
}

TEST_P(LoopOptions, FormAndExecutionModeAreObeyed) {
  inEveryFormAndMode([](const Options& options) {
    const Schedule schedule = checkedSolve(options).schedule();
    EXPECT_EQ(schedule.form, options.form);
    EXPECT_EQ(schedule.mode, options.execution_mode);
    EXPECT_FALSE(schedule.serial);
  });
}

TEST_P(LoopOptions, ThreadMapSharesOutALoopThatScatters) {
  Options options{.execution_mode = ExecutionMode::SyncFree, .form = Form::Direct};
  EXPECT_THAT(checkedSolve(options, Storage::Csc).explain(), testing::Not(HasSubstr("lanes can share")));
  options.thread_map = "j";
  const PlanBase plan = checkedSolve(options, Storage::Csc);
  EXPECT_THAT(plan.explain(), HasSubstr("lanes can share"));
  EXPECT_EQ(plan.schedule().lanes_per_task, device().facts().lanes);
}

TEST_P(LoopOptions, ExplainSaysThatAProductKeepsAThreadMapLoopOnOneLane) {
  const auto products = [](Out<double> x) {
    loop("i", 1, x.size(), [&](Int i) {
      Var product = 1.0;
      loop("j", 0, i, [&](Int j) { product *= x[j]; });
      x[i] += product;
    });
  };
  Vector x(4);
  EXPECT_THAT(parallel(products, onTarget({.thread_map = "j", .form = Form::Direct})).plan(x).explain(),
              HasSubstr("stays on one lane"));
}

TEST_P(LoopOptions, ThreadsPerBlockSizesAGpuBlock) {
  const DeviceFacts facts = device().facts();
  const int warp = std::max(facts.lanes, 32);
  for (const int threads : {warp, 3 * warp, std::max(facts.max_threads_per_block, warp)}) {
    for (const Form form : {Form::Direct, Form::Packed}) {
      const PlanBase plan = checkedSolve({.threads_per_block = threads, .form = form});
      EXPECT_EQ(plan.schedule().threads_per_block, facts.lanes > 1 ? threads : 1);
    }
  }
}

TEST_P(LoopOptions, ThreadUnrollCopiesTheBodyOfTheMappedLoop) {
  for (const int unroll : {1, 2, 4, 8}) {
    const Options direct{.thread_map = "j", .thread_unroll = unroll, .dependence_protocol = Flags};
    EXPECT_EQ(occurrences(checkedSolve(direct).emit(Stage::Kernel), "arith.mulf"), unroll);
    EXPECT_EQ(checkedSolve({.thread_map = "j", .thread_unroll = unroll, .form = Form::Packed}).schedule().unroll,
              unroll);
  }
}

TEST_P(LoopOptions, NWarpSharesATaskBetweenWarps) {
  const int lanes = device().facts().lanes;
  for (const int warps : {1, 2, 3}) {
    for (const Storage storage : {Storage::Csr, Storage::Csc}) {
      const Options options{.thread_map = "j", .execution_mode = ExecutionMode::SyncFree, .n_warp = warps};
      const Schedule schedule = checkedSolve(options, storage).schedule();
      EXPECT_EQ(schedule.form, Form::Direct);
      EXPECT_EQ(schedule.lanes_per_task, lanes > 1 ? warps * lanes : 1);
    }
  }
}

TEST_P(LoopOptions, EachDependenceProtocolHasItsOwnKernel) {
  std::set<std::string> kernels;
  for (const DependenceProtocol protocol : {Counters, Flags, Value}) {
    const PlanBase plan = checkedSolve(
        {.function_props = {triangularity(0, 1, Side::Lower)}, .dependence_protocol = protocol, .form = Form::Direct});
    EXPECT_EQ(plan.schedule().protocol, protocol);
    EXPECT_EQ(plan.statistics().has_value(), protocol != Value);
    kernels.insert(plan.emit(Stage::Kernel));
  }
  EXPECT_EQ(kernels.size(), 3);
}

TEST_P(LoopOptions, TheValueProtocolPacksALoopThatNeedsAnInspector) {
  EXPECT_THAT(checkedSolve({.dependence_protocol = Value}, Storage::Csc).schedule().form,
              testing::AnyOf(Form::Packed, Form::Staged));
}

TEST_P(LoopOptions, TasksAreReadyAtAnyReadyCount) {
  for (const int count : {1, -3, std::numeric_limits<int>::max()}) {
    EXPECT_THAT(checkedSolve({.dependence_protocol = Counters, .sync_free_ready_count = count}).explain(),
                HasSubstr("ready at count " + std::to_string(count)));
  }
}

TEST_P(LoopOptions, ValidateDagEndpointsChecksEveryEdge) {
  const auto check = [](const Options& options) {
    const PlanBase plan = checkedSolve(options);
    EXPECT_THAT(plan.explain(), HasSubstr("validated " + std::to_string(plan.statistics().value().edges) + " edges"));
  };
  inEveryFormAndMode(check, {.validate_dag_endpoints = true});
}

TEST_P(LoopOptions, WaivingRepeatableBitsLetsUpdatesRunTogether) {
  Options options{.thread_map = "j", .dependence_protocol = Counters, .deterministic = false};
  EXPECT_THAT(checkedSolve(options, Storage::Csc).explain(), HasSubstr("atomic"));
  options.deterministic = true;
  EXPECT_THAT(checkedSolve(options, Storage::Csc).explain(), testing::Not(HasSubstr("atomic")));
}

TEST_P(LoopOptions, TheResultStaysRightWhenZ3AnswersUnknown) {
  const auto check = [](const Options& options) {
    for (const Storage storage : {Storage::Csr, Storage::Csc})
      EXPECT_THAT(checkedSolve(options, storage).explain(), testing::ContainsRegex("[1-9][0-9]* unknown"));
  };
  inEveryFormAndMode(check, {.thread_map = "j", .proof_effort = 1});
}

TEST_P(LoopOptions, MeaninglessValuesAreRefused) {
  expectRefusal({.block_map = "k"}, "block_map names \"k\", but no loop has that name");
  expectRefusal({.thread_map = "k"}, "thread_map names \"k\", but no loop has that name");
  for (const int threads : {0, -32, 48, 2048})
    expectRefusal({.threads_per_block = threads}, "threads_per_block must be a multiple of 32 up to 1024");
  for (const int unroll : {0, 3, 16})
    expectRefusal({.thread_map = "j", .thread_unroll = unroll}, "thread_unroll must be 1, 2, 4 or 8");
  for (const int warps : {0, 33}) expectRefusal({.thread_map = "j", .n_warp = warps}, "n_warp must be 1 to 32");
  expectRefusal({.expected_runs = 0}, "expected_runs must be at least 1");
}

TEST_P(LoopOptions, ContradictionsAreRefused) {
  expectRefusal({.thread_unroll = 2}, "thread_unroll above 1 needs thread_map");
  expectRefusal({.n_warp = 2}, "n_warp above 1 needs thread_map");
  expectRefusal({.block_map = "i", .thread_map = "i"}, "name the same loop");
  expectRefusal({.thread_map = "j", .threads_per_block = 64, .n_warp = 4}, "does not fit in threads_per_block");
  expectRefusal({.n_warp = 1, .form = Form::Packed}, "n_warp needs the direct form");
  expectRefusal({.execution_mode = ExecutionMode::Wavefront, .dependence_protocol = Flags}, "no meaning in wavefront");
  expectRefusal({.dependence_protocol = Counters, .form = Form::Packed}, "need the direct form");
  expectRefusal({.dependence_protocol = Value, .form = Form::Direct}, "writes only its own element");
  expectRefusal({.dependence_protocol = Flags, .sync_free_ready_count = 1}, "needs dependence_protocol = Counters");
}

TEST_P(LoopOptions, AThreadMapMustLieInsideATask) {
  expectRefusal({.thread_map = "i"}, "no loop has that name inside a task");
  expectRefusal({.block_map = "j", .thread_map = "i"}, "no loop has that name inside a task");
}

TEST_P(LoopOptions, AThreadMapOverARecurrenceIsRefusedWithItsLine) {
  constexpr int kLine = __LINE__;
  const auto horner = [](Out<double> x) {
    loop("i", 0, x.size(), [&](Int i) {
      Var value = 0.0;
      loop("j", 0, i, [&](Int j) { value = 2 * value + x[j]; });
      x[i] = value;
    });
  };
  EXPECT_THAT([&] { parallel(horner, onTarget({.thread_map = "j"})); },
              throwsWith<InputError>("options_test.cpp:" + std::to_string(kLine + 4) + ": thread_map \"j\" is unsafe"));
}

TEST_P(LoopOptions, AThreadMapWhoseLanesCollideInThisPatternIsRefused) {
  const auto scatter = [](Indices at, Out<double> x) {
    loop("i", 0, 2, [&](Int i) { loop("j", 2 * i, 2 * i + 2, [&](Int j) { x[at[j]] = j; }); });
  };
  const auto run =
      parallel(scatter, onTarget({.thread_map = "j", .form = Form::Direct, .argument_names = {"at", "x"}}));
  Vector x(3);
  run(std::vector{0, 1, 1, 2}, x);
  EXPECT_EQ(x, (Vector{0, 2, 3}));
  EXPECT_THAT([&] { run(std::vector{0, 1, 2, 2}, x); },
              throwsWith<InputError>("in task 1, two of its iterations touch element 2 of x"));
}

TEST_P(LoopOptions, AUserSchedulerSeesTheProblemAndIsObeyed) {
  Schedule chosen;
  const auto smallTiles = [&](Schedule& schedule, const SchedulingProblem& problem) {
    EXPECT_EQ(problem.device.name, device().facts().name);
    EXPECT_EQ(problem.expected_runs, 7);
    EXPECT_TRUE(problem.can_pack);
    EXPECT_EQ(problem.statistics(Form::Direct).tasks, lowerOf("fem3-4").rows);
    schedule = chosen = {.form = Form::Packed,
                         .protocol = Value,
                         .threads_per_block = problem.device.lanes,
                         .unroll = 2,
                         .tiling = {.slabs = 3, .cross_slabs = 2, .capacity = 10},
                         .tail = 1,
                         .reason = "small tiles"};
  };
  const PlanBase plan = checkedSolve({.scheduler = adjustedScheduler(smallTiles), .expected_runs = 7});
  EXPECT_EQ(plan.schedule(), chosen);
  EXPECT_THAT(plan.explain(), HasSubstr("reason: small tiles"));
}

TEST_P(LoopOptions, AUserSchedulerCanAskForOneThread) {
  const auto oneThread = [](Schedule& schedule, const SchedulingProblem&) { schedule = {.serial = true}; };
  EXPECT_TRUE(checkedSolve({.scheduler = adjustedScheduler(oneThread)}).schedule().serial);
}

TEST_P(LoopOptions, ABadScheduleIsRefused) {
  const auto refuses = [](Form form, void (*spoil)(Schedule&), const std::string& text) {
    const auto scheduler = adjustedScheduler([&](Schedule& schedule, auto&) { spoil(schedule); });
    expectRefusal({.execution_mode = ExecutionMode::SyncFree, .scheduler = scheduler, .form = form}, text);
  };
  refuses(Form::Direct, [](Schedule& s) { s.form = Form::Packed; }, "contradicts the option form");
  refuses(Form::Auto, [](Schedule& s) { s.form = Form::Parallel; }, "is direct, packed or staged");
  refuses(Form::Direct, [](Schedule& s) { s.mode = ExecutionMode::Wavefront; }, "the option execution_mode");
  refuses(Form::Direct, [](Schedule& s) { s.protocol = Auto; }, "needs a dependence protocol");
  refuses(Form::Direct, [](Schedule& s) { s.protocol = Value; }, "needs a proof");
  refuses(Form::Direct, [](Schedule& s) { s.threads_per_block = 4096; }, "not 4096");
  refuses(Form::Direct, [](Schedule& s) { s.lanes_per_task = 5; }, "not 5 lanes");
  refuses(Form::Direct, [](Schedule& s) { s.unroll = 3; }, "unroll is 1, 2, 4 or 8");
  refuses(Form::Packed, [](Schedule& s) { s.protocol = Flags; }, "each value as its own flag");
  refuses(Form::Packed, [](Schedule& s) { s.tiling.slabs = 0; }, "a tiling has");
  refuses(Form::Packed, [](Schedule& s) { s.tiling.capacity = 1 << 20; }, "a tile on this device holds");
  refuses(Form::Packed, [](Schedule& s) { s.tail = 9; }, "a tail has");
}

LCD_TEST_ON_EVERY_TARGET(LoopOptions);

}  // namespace
}  // namespace lcd::test::sample
