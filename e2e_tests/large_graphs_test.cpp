// Loops with enough tasks to be inspected in many ranges at once. All values are whole numbers, so that any
// order of a sum gives the same.

#include <numeric>
#include <random>
#include <set>

#include "e2e_tests/harness.h"
#include "lcd/parallel.h"

namespace lcd::test {
namespace {

using Vector = std::vector<double>;

constexpr int kTasks = 50'000;

class LargeGraphs : public OnEveryTarget {
 protected:
  void SetUp() override {
    OnEveryTarget::SetUp();
    if (!IsSkipped()) LCD_SKIP_IF_SIMULATED();
  }

  /// Compares `step(i, j, x, y)` as a packed loop with the same in C++, where j is random and below `spread`.
  static void expectAsSerial(int spread, const auto& step) {
    std::vector<int> others(kTasks);
    std::ranges::generate(others, [&, random = std::mt19937(1)]() mutable { return random() % spread; });
    Vector x(kTasks);
    std::iota(x.begin(), x.end(), 1);
    Vector y(x.rbegin(), x.rend());
    Vector expectedX = x;
    Vector expectedY = y;
    for (int i = 0; i < kTasks; ++i) step(i, others[i], expectedX, expectedY);
    const auto traced = [&](Indices js, Out<double> first, Out<double> second) {
      loop("i", 0, js.size(), [&](Int i) { step(i, js[i], first, second); });
    };
    parallel(traced, onTarget({.form = Form::Packed}))(others, x, y);
    EXPECT_TRUE(x == expectedX);
    EXPECT_TRUE(y == expectedY);
  }
};

TEST_P(LargeGraphs, CopiesCarryValuesFromRangeToRange) {
  expectAsSerial(kTasks, [](auto i, auto j, auto& x, auto& y) {
    y[i] = x[j];
    x[j] = x[i] + 1;
    x[i] = y[j];
  });
}

TEST_P(LargeGraphs, ChainsOfUpdatesSpanRanges) {
  for (const int spread : {kTasks, 40, 1})
    expectAsSerial(spread, [](auto i, auto j, auto& x, auto& y) { x[j] += y[i]; });
}

TEST_P(LargeGraphs, APartialSumThatOthersReadIsKept) {
  expectAsSerial(kTasks / 10, [](auto i, auto j, auto& x, auto& y) {
    x[j] += y[i];
    y[j] = x[i] - y[j];
  });
}

TEST_P(LargeGraphs, ValuesThatOnlyOverwrittenOnesNeedAreDropped) {
  expectAsSerial(kTasks / 3, [](auto i, auto j, auto& x, auto& y) {
    x[j] = y[j] + y[i];
    y[j] = x[i] + 1;
  });
}

TEST_P(LargeGraphs, SumsInInnerLoopsKeepThePartialResultsThatAreRead) {
  constexpr int kRows = 300;
  const auto sums = [](In<double> terms, Out<double> totals, Out<double> halves) {
    loop("i", 0, totals.size(), [&](Int i) {
      Var unseen = 0.5;
      Var seen = 0.25;
      loop("unseen", 0, 5 * i, [&](Int j) { when(j % 3 != 0, [&] { unseen -= terms[j]; }); });
      loop("seen", 0, 5 * i, [&](Int j) {
        when(j == i, [&] { halves[i] = seen; });
        seen += terms[j];
      });
      totals[i] = unseen + seen;
    });
  };
  Vector terms(5 * kRows);
  std::iota(terms.begin(), terms.end(), 0);
  Vector totals(kRows);
  Vector halves(kRows, 0.25);
  parallel(sums, onTarget({.form = Form::Packed}))(terms, totals, halves);
  for (int i = 0; i < kRows; ++i) {
    const int thirds = (5 * i + 2) / 3;
    ASSERT_EQ(totals[i], 0.75 + 1.5 * thirds * (thirds - 1)) << i;
    ASSERT_EQ(halves[i], 0.25 + 0.5 * i * (i - 1)) << i;
  }
}

TEST_P(LargeGraphs, DirectTasksGetExactlyTheirEdgesWhetherOrNotTheyReadLaterElements) {
  static constexpr int kReads = 4;
  const auto step = [](auto i, const auto& js, auto& x) {
    x[i] = x[js[kReads * i]] - x[js[kReads * i + 1]] + x[js[kReads * i + 2]] - x[js[kReads * i + 3]];
  };
  const auto traced =
      parallel([&](Indices js, Out<double> x) { loop("i", 0, x.size(), [&](Int i) { step(i, js, x); }); },
               onTarget({.dependence_protocol = DependenceProtocol::Flags}));
  for (const int ahead : {1, 50}) {
    std::mt19937 random(1);
    std::vector<int> js;
    std::set<std::pair<int, int>> edges;
    for (int i = 0; i < kTasks; ++i) {
      for (int read = 0; read < kReads; ++read) {
        const int j = js.emplace_back(random() % std::min(i + ahead, kTasks));
        if (j != i) edges.insert(std::minmax(i, j));
      }
    }
    Vector x(kTasks);
    std::iota(x.begin(), x.end(), 1);
    Vector expected = x;
    for (int i = 0; i < kTasks; ++i) step(i, js, expected);
    const auto plan = traced.plan(js, x);
    plan.run({}, x);
    EXPECT_EQ(plan.statistics().value().edges, edges.size());
    EXPECT_TRUE(x == expected);
  }
}

TEST_P(LargeGraphs, AListThatAnEarlierPhaseLinksIsNotWalkedBeforeIt) {
  static constexpr int kElements = 1 << 20;
  static constexpr int kLists = 4096;
  const auto walk = [](Out<double> x) {
    Array<int> next(kLists, -1);
    loop("i", 1, kLists, 2, [&](Int i) { next[i] = i - 1; });
    loop("sweep", 0, 2, [&](Int) {
      loop("i", 1, kLists, [&](Int i) {
        Int last = i;
        loopWhile([&] { return next[last] != -1; }, [&] { last = next[last]; });
        x[i] = x[i - 1] + last;
      });
    });
  };
  Vector x(kElements);
  parallel(walk, onTarget({.block_map = "i", .expected_runs = 10'000}))(x);
  EXPECT_EQ(x[kLists - 1], 0.5 * kLists * (kLists - 2));
}

TEST_P(LargeGraphs, TheEarliestIndexOutOfRangeIsReported) {
  std::vector<int> others(kTasks);
  others[kTasks / 3] = -7;
  others[kTasks - 1] = -9;
  const auto scatter = [](Indices js, Out<double> x) { loop("i", 0, js.size(), [&](Int i) { x[js[i]] += 1; }); };
  Vector x(1);
  EXPECT_THAT([&] { parallel(scatter, onTarget({.form = Form::Packed}))(others, x); }, throwsWith<InputError>("-7"));
}

LCD_TEST_ON_EVERY_TARGET(LargeGraphs);

}  // namespace
}  // namespace lcd::test
