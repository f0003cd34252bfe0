// What serves a single run on a GPU: tasks that share warps, patterns that are checked and transposed on the device.

#include "e2e_tests/solver_examples.h"
#include "lcd/gauss_seidel.h"
#include "lcd/load_matrix.h"
#include "lcd/parallel.h"
#include "test_support/adjusted_scheduler.h"

namespace lcd::test::examples {
namespace {

struct OnDevice {
  OnDevice(const Device& device, const Matrix& a)
      : offsets(device, a.offsets),
        indices(device, a.indices),
        values(device, a.values),
        view(a.rows, a.cols, a.storage, offsets, indices, values) {}
  DeviceArray<int> offsets;
  DeviceArray<int> indices;
  DeviceArray<double> values;
  MatrixView<> view;
};

std::shared_ptr<Scheduler> withLanes(int lanes, bool byLevel) {
  return adjustedScheduler([=](Schedule& schedule, const SchedulingProblem& problem) {
    schedule.lanes_per_task = std::min(lanes, problem.device.lanes);
    schedule.by_level = byLevel && problem.device.lanes > 1;
  });
}

class SingleRun : public SolverTest {
 protected:
  static Options once() { return onTarget({.expected_runs = 1}); }
  static Options waitingForValues() {
    return onTarget({.dependence_protocol = DependenceProtocol::Value, .form = Form::Direct});
  }
};

TEST_P(SingleRun, AnyNumberOfLanesSolvesRowsOfAnyLength) {
  for (const Matrix& a : {loadMatrix("gen:5pt-18"), loadMatrix("gen:fem3-3"), normalized(arrow(700))}) {
    for (const Triangle triangle : {Triangle::Lower, Triangle::Upper}) {
      const Vector b = multiply(triangleOf(a, triangle), oneUpTo(a.rows));
      for (const auto [lanes, byLevel] : {std::pair{1, false}, {4, false}, {64, false}, {1, true}, {4, true}}) {
        Options options = waitingForValues();
        options.scheduler = withLanes(lanes, byLevel);
        options.validate_dag_endpoints = true;
        const TriangularSolver solver(a, {triangle}, options);
        for (int run = 0; run < 2; ++run)
          EXPECT_TRUE(near(solved(solver, b), oneUpTo(a.rows), 64)) << lanes << " lanes";
      }
    }
  }
}

TEST_P(SingleRun, SortingByLevelTakesAnyDepthAndWidthAndChangesNoBit) {
  const std::string length = sizeFor(device(), "70000", "600");
  const std::string side = sizeFor(device(), "60", "12");
  for (const std::string& name : {"chain-" + length, "shuffled-7pt-" + side, "7pt-" + side}) {
    const Matrix a = loadMatrix("gen:" + name);
    const auto solvedIn = [&](bool byLevel) {
      Options options = waitingForValues();
      options.scheduler = withLanes(1, byLevel);
      options.validate_dag_endpoints = true;
      return solved(TriangularSolver(OnDevice(device(), a).view, {}, options), oneUpTo(a.rows));
    };
    EXPECT_EQ(solvedIn(true), solvedIn(false)) << name;
  }
}

TEST_P(SingleRun, ASweepReadsLaterRowsFromASnapshot) {
  const Matrix a = loadMatrix("gen:shuffled-7pt-7");
  const auto swept = [&](const Options& options) {
    const GaussSeidel smoother(a, {.sweep = Sweep::Symmetric, .omega = 1.25}, options);
    Vector x = oneUpTo(a.rows);
    for (int run = 0; run < 3; ++run) smoother.sweep(Vector(a.rows, 1), x);
    return std::pair(x, smoother.plan().emit(Stage::Inspector));
  };
  const Vector expected = swept({.form = Form::Direct, .device = Target::Cpu}).first;
  for (const auto [lanes, byLevel] : {std::pair{1, false}, {4, true}}) {
    Options options = waitingForValues();
    options.scheduler = withLanes(lanes, byLevel);
    const auto [x, inspector] = swept(options);
    EXPECT_TRUE(near(x, expected, 1024)) << lanes << " lanes";
    EXPECT_THAT(inspector, testing::HasSubstr("needs no inspector"));
  }
  EXPECT_THAT(swept(once()).second, testing::HasSubstr("needs no inspector"));
}

TEST_P(SingleRun, ATaskThatReadsAheadStillSeesItsOwnWrite) {
  const std::vector<int> others{3, 1, 0, 4, 3};
  std::vector<int> x{1, 2, 3, 4, 5};
  std::vector<int> seen(x.size());
  parallel(
      [](const Indices& other, const Out<int>& values, const Out<int>& sights) {
        loop("i", 0, values.size(), [&](const Int& i) {
          values[i] += 100;
          sights[i] = values[other[i]];
        });
      },
      waitingForValues())(others, x, seen);
  EXPECT_THAT(seen, testing::ElementsAre(4, 102, 101, 5, 104));
}

TEST_P(SingleRun, AHostLoopOverPartsOfAnArrayTakesNoSnapshotForEach) {
  static constexpr int kParts = 64;
  static constexpr int kLength = 128;
  const auto smooth = [](const Out<double>& x) {
    loop("part", 0, kParts, [&](const Int& part) {
      loop("i", part * kLength + 1, (part + 1) * kLength - 1, [&](const Int& i) { x[i] = x[i - 1] + x[i + 1]; });
    });
  };
  const auto plan = parallel(smooth, onTarget({.block_map = "i", .form = Form::Direct}))
                        .plan(ofSize<double>(std::size_t{kParts} * kLength));
  const std::size_t bytesOfX = sizeof(double) * kParts * kLength;
  EXPECT_LT(plan.bytes(), bytesOfX * kParts);
}

TEST_P(SingleRun, ABadIndexLeavesNoLaterLoopWithoutAnEnd) {
  const auto walk = parallel(
      [](const Indices& picks, const In<double>& x, const Out<double>& y, const Out<int>& next, const Out<int>& last) {
        loop("i", 0, y.size(), [&](const Int& i) {
          y[i] = x[picks[i]];
          next[i] = i + 1;
        });
        Int k = 0;
        loopWhile([&] { return k < y.size(); }, [&] { k = next[k]; });
        last[0] = k;
      },
      once());
  Vector y(3);
  std::vector<int> next(3);
  std::vector<int> last(1);
  EXPECT_THAT([&] { walk(std::vector{0, 99, 1}, Vector(2), y, next, last); }, throwsWith<InputError>("index 99"));
}

TEST_P(SingleRun, ColumnsNeedNoInspectionAndSumInARepeatableOrder) {
  for (const Matrix& a : {loadMatrix("gen:shuffled-7pt-11"), normalized(arrow(150))}) {
    const Matrix lower = triangleOf(a, Triangle::Lower);
    const Vector b = multiply(lower, oneUpTo(a.rows));
    const Matrix columns = scrambled(withStorage(lower, Storage::Csc));
    const TriangularSolver solver(OnDevice(device(), columns).view, {}, once());
    EXPECT_FALSE(solver.plan().statistics());
    const Vector x = solved(solver, b);
    EXPECT_TRUE(near(x, oneUpTo(a.rows), 64));
    EXPECT_EQ(solved(TriangularSolver(columns, {}, once()), b), x);
    solver.update({}, times(2, columns.values));
    EXPECT_EQ(solved(solver, b), times(0.5, x));
  }
}

TEST_P(SingleRun, ConjugatesWideIndicesAndComplexValues) {
  using Complex = std::complex<double>;
  const auto a = fromRows<Complex, std::int64_t>({{{1, 1}, 0}, {{0, 2}, {1, -1}}});
  const TriangularSolver solver(a, {.operation = Operation::ConjugateTranspose}, once());
  EXPECT_TRUE(near(solved(solver, {2, {0, 4}}), {{-3, 1}, {2, 2}}));
}

TEST_P(SingleRun, ABadPatternOnTheDeviceNamesItsRow) {
  const auto refusal = [](auto spoil, const std::string& text) {
    Matrix a = baseLower();
    spoil(a);
    const OnDevice bad(device(), a);
    EXPECT_THAT([&] { TriangularSolver(bad.view, {}, once()); }, throwsWith<InputError>(text));
    EXPECT_THAT([&] { GaussSeidel(bad.view, {}, once()); }, throwsWith<InputError>(text));
  };
  refusal([](Matrix& a) { a.indices[3] = 3; }, "row 2 (counting from 0) has the index 3");
  refusal([](Matrix& a) { a.indices[1] = -1; }, "row 1 (counting from 0) has the index -1");
  refusal([](Matrix& a) { a.indices[2] = 0; }, "row 1 (counting from 0) has no diagonal entry");
  refusal([](Matrix& a) { a.offsets[2] = 1 << 30; }, "row 1 (counting from 0) runs from offset 1");
  refusal([](Matrix& a) { a.offsets[0] = 1; }, "the offsets run from 1 to 6");
  refusal([](Matrix& a) { a.offsets[3] = 5; }, "the offsets run from 0 to 5");
}

TEST_P(SingleRun, ARecurrenceWithoutAnInnerLoopWaitsForEachOfItsArrays) {
  const auto recur = parallel(
      [](const Out<double>& x, const Out<std::int64_t>& steps) {
        loop("i", 2, x.size(), [&](const Int& i) {
          const Var<double> next = x[i - 1] - x[i - 2];
          x[i] = next;
          steps[i] = steps[i - 2] + select(next > 0.0, 1, 0);
        });
      },
      waitingForValues());
  constexpr int kSize = 600;
  Vector x(kSize, 1);
  std::vector<std::int64_t> steps(kSize);
  Vector expectedX = x;
  auto expectedSteps = steps;
  for (int i = 2; i < kSize; ++i) {
    expectedX[i] = expectedX[i - 1] - expectedX[i - 2];
    expectedSteps[i] = expectedSteps[i - 2] + (expectedX[i] > 0);
  }
  recur(x, steps);
  EXPECT_EQ(x, expectedX);
  EXPECT_EQ(steps, expectedSteps);
}

TEST_P(SingleRun, AnIndexOutOfRangeEndsALongLoopAndIsTheEarliestFailure) {
  const auto gather = [](const Indices& ends, const Indices& from, const Out<double>& x) {
    loop("i", 0, x.size(), [&](const Int& i) {
      Var sum = 1.0;
      loop("j", 0, ends[i], [&](const Int& j) { when(from[j] < i, [&] { sum += x[from[j]]; }); });
      require(sum < 0.0 || i != 2, "too large at", i);
      x[i] = sum;
    });
  };
  for (const bool byLevel : {false, true}) {
    Options options = waitingForValues();
    options.scheduler = withLanes(1, byLevel);
    Vector x(4);
    EXPECT_THAT([&] { parallel(gather, options)(std::vector{0, 1, 1 << 30, 2}, std::vector{0, 1, 0}, x); },
                throwsWith<InputError>("index 3 is out of range"));
    EXPECT_THAT([&] { parallel(gather, options)(std::vector{0, 1, 3, 1 << 30}, std::vector{0, 1, 0}, x); },
                throwsWith<LoopFailure>("too large at 2"));
  }
}

TEST_P(SingleRun, IndexArithmeticKeepsItsSixtyFourBitsWhereItNeedsThem) {
  const auto follow = [](const Indices& from, const Out<double>& x) {
    loop("i", 0, x.size(), [&](const Int& i) {
      const Int source = from[i] * 65536 / 131072;
      Var sum = 1.0;
      when(source < i && source >= 0, [&] { sum += x[source]; });
      x[i] = sum;
    });
  };
  Options byLevel = waitingForValues();
  byLevel.scheduler = withLanes(1, true);
  for (const Options& options : {byLevel, onTarget({.dependence_protocol = DependenceProtocol::Flags})}) {
    for (const int last : {-2, 65536 + 4}) {
      Vector x(4);
      parallel(follow, options)(std::vector{0, 0, 2, last}, x);
      EXPECT_EQ(x, (Vector{1, 2, 3, 1}));
    }
  }
}

TEST_P(SingleRun, TasksWhoseElementsMoveWithALiveScalarAreNotSortedByLevel) {
  Options options = waitingForValues();
  options.function_props = {triangularity(0, Side::StrictlyLower)};
  options.scheduler = withLanes(1, true);
  const auto follow = parallel(
      [](const Indices& from, const Out<double>& x, const LiveInt& shift) {
        loop("i", 1, from.size(), [&](const Int& i) { x[i + max(shift, 0)] = x[from[i]] + 1; });
      },
      options);
  if (device().facts().lanes == 1) GTEST_SKIP() << "only a GPU sorts by level";
  Vector x(5);
  EXPECT_THAT([&] { follow(std::vector{-1, 0, 0, 2}, x, 1); }, throwsWith<InputError>("by_level"));
}

LCD_TEST_ON_EVERY_TARGET(SingleRun);

}  // namespace
}  // namespace lcd::test::examples
