// Loops and branches mean what they mean in C++.

#include "e2e_tests/harness.h"
#include "lcd/parallel.h"

namespace lcd::test {
namespace {

using testing::ElementsAre;
using Reals = std::vector<double>;
using Integers = std::vector<std::int32_t>;

using ControlFlow = OnEveryTarget;

TEST_P(ControlFlow, LoopsTakeAnyBoundsAndStep) {
  const auto visit = [](Out<double> x, Int begin, Int end, Int step) {
    Var last = 0.0;
    loop("i", begin, end, step, [&](Int i) { x[i] = ++last; });
  };
  inEveryFormAndMode([&](const Options& options) {
    const auto compiled = parallel(visit, options);
    const auto order = [&](int begin, int end, int step) {
      Reals x(6);
      compiled(x, begin, end, step);
      return x;
    };
    EXPECT_THAT(order(1, 6, 2), ElementsAre(0, 1, 0, 2, 0, 3));
    EXPECT_THAT(order(5, -1, -1), ElementsAre(6, 5, 4, 3, 2, 1));
    EXPECT_THAT(order(4, 0, -3), ElementsAre(0, 2, 0, 0, 1, 0));
    EXPECT_EQ(order(4, 2, 1), Reals(6));
    EXPECT_EQ(order(2, 4, -1), Reals(6));
  });
}

TEST_P(ControlFlow, TheLargestBoundsAndStepsDoNotOverflow) {
  const auto once = [](Out<double> x, Int step) {
    loop("i", 0, 2, step, [&](Int i) { loop("j", -1, INT64_MAX, [&](Int j) { x[i] = j, breakLoop(); }); });
  };
  inEveryFormAndMode([&](const Options& options) {
    Reals x(2);
    parallel(once, options)(x, INT64_MAX);
    EXPECT_THAT(x, ElementsAre(-1, 0));
  });
}

TEST_P(ControlFlow, BoundsAreEvaluatedOnce) {
  const auto count = [](Out<double> x) {
    loop("i", 0, x.size(), [&](Int i) {
      Int end = i;
      loop("j", 0, end, [&](Int) { ++end, x[i] += 1; });
    });
  };
  inEveryFormAndMode([&](const Options& options) {
    Reals x(4);
    parallel(count, options)(x);
    EXPECT_THAT(x, ElementsAre(0, 1, 2, 3));
  });
}

TEST_P(ControlFlow, AWhileLoopMergesTwoRows) {
  // The dot product of each sparse row with the one before.
  const auto dots = [](Indices Ap, Indices Ai, Fixed<double> Ax, Out<double> dot) {
    loop("i", 1, dot.size(), [&](Int i) {
      Int p = Ap[i - 1];
      Int q = Ap[i];
      loopWhile([&] { return p < Ap[i] && q < Ap[i + 1]; },
                [&] {
                  when(Ai[p] == Ai[q], [&] { dot[i] += Ax[p] * Ax[q]; });
                  when(Ai[p] < Ai[q], [&] { ++p; }, [&] { ++q; });
                });
    });
  };
  inEveryFormAndMode([&](const Options& options) {
    Reals dot(4);
    parallel(dots, options)(Integers{0, 3, 5, 7, 7}, Integers{0, 2, 5, 2, 5, 1, 5}, Reals{1, 2, 3, 4, 5, 6, 7}, dot);
    EXPECT_THAT(dot, ElementsAre(0, 2 * 4 + 3 * 5, 5 * 7, 0));
  });
}

TEST_P(ControlFlow, BreakAndContinueActOnTheInnermostLoop) {
  const auto sums = [](In<double> v, Out<double> x) {
    loop("i", 0, x.size(), [&](Int i) {
      when(i == 1, [] { continueLoop(); });
      loop("j", 0, v.size(), [&](Int j) {
        when(j > i, [] { breakLoop(); });
        when(v[j] < 0, [] { continueLoop(); });
        x[i] += v[j];
      });
      x[i] += 100;
    });
  };
  inEveryFormAndMode([&](const Options& options) {
    Reals x(4);
    parallel(sums, options)(Reals{1, -2, 4, 8}, x);
    EXPECT_THAT(x, ElementsAre(101, 0, 105, 113));
  });
}

TEST_P(ControlFlow, BreakLeavesTheMappedLoop) {
  const auto prefix = [](In<double> v, Out<double> x) {
    loop("i", 1, x.size(), [&](Int i) {
      when(v[i] < 0, [] { breakLoop(); });
      x[i] = x[i - 1] + v[i];
    });
  };
  inEveryDirectMode([&](const Options& options) {
    Reals x(5);
    parallel(prefix, options)(Reals{0, 1, 2, -1, 4}, x);
    EXPECT_THAT(x, ElementsAre(0, 1, 3, 0, 0));
  });
}

TEST_P(ControlFlow, AnUnnamedLoopOrBranchThatValuesControlIsOneTask) {
  const auto sums = [](Out<double> x, LiveInt count, Var<double> limit) {
    loop("i", 1, count, [&](Int i) { x[i] += x[i - 1]; });
    when(limit > 0, [&] { loop("i", 0, x.size(), [&](Int i) { x[i] = min(x[i], limit); }); });
  };
  inEveryDirectMode([&](const Options& options) {
    const auto plan = parallel(sums, options).plan(ofSize<double>(5), 0, 0);
    EXPECT_THAT(plan.explain(), testing::HasSubstr("no task waits for another"));
    Reals x(5, 1);
    plan.run({}, x, 3, 0);
    EXPECT_THAT(x, ElementsAre(1, 2, 3, 1, 1));
    plan.run({}, x, 5, 6.5);
    EXPECT_THAT(x, ElementsAre(1, 3, 6, 6.5, 6.5));
  });
}

TEST_P(ControlFlow, NestedLoopsOverThePatternMayGiveABoundOrASize) {
  const auto halfOfTheLowerEntries = [](Indices Ap, Indices Ai) {
    Int count = 0;
    loop("row", 0, Ap.size() - 1,
         [&](Int i) { loop("j", Ap[i], Ap[i + 1], [&](Int j) { count += Ai[j] < i && j % 2 == 0; }); });
    Array<double> numbers(count);
    loop("i", 0, count, [&](Int i) { numbers[i] = i + 1; });
    return numbers;
  };
  EXPECT_THAT(parallel(halfOfTheLowerEntries, onTarget({.block_map = "i"}))(Integers{0, 2, 4, 7},
                                                                            Integers{0, 1, 0, 1, 0, 1, 2}),
              ElementsAre(1, 2));
}

TEST_P(ControlFlow, AnIndexMayUseTheSizeOfItsArray) {
  const auto backward = [](Out<double> x, Int n) {
    loop("i", 1, n, [&](Int i) { x[x.size() - 1 - i] = 2 * x[x.size() - i]; });
  };
  inEveryFormAndMode([&](const Options& options) {
    Reals x(4, 1);
    parallel(backward, options)(x, 3);
    EXPECT_THAT(x, ElementsAre(1, 4, 2, 1));
  });
}

TEST_P(ControlFlow, AnArrayOfABranchSeesEachIterationOfAHostLoop) {
  const auto add = [](In<double> v, Out<double> x) {
    loop("t", 1, 4, [&](Int t) {
      loop("i", 0, x.size(), [&](Int i) {
        when(v[i] > 0, [&] {
          const Array<std::int32_t> local(2);
          local[i % 2] = t;
          x[i] += local[0];
        });
      });
    });
  };
  inEveryFormAndMode(
      [&](const Options& options) {
        Reals x(3);
        parallel(add, options)(Reals{1, 1, -1}, x);
        EXPECT_THAT(x, ElementsAre(6, 0, 0));
      },
      {.block_map = "i"});
}

TEST_P(ControlFlow, AWhileLoopMayDependOnValues) {
  const auto halve = [](Out<double> x) {
    loop("i", 1, x.size(), [&](Int i) { loopWhile([&] { return x[i] > x[i - 1]; }, [&] { x[i] /= 2; }); });
  };
  inEveryDirectMode([&](const Options& options) {
    Reals x{10, 64, 7, 100};
    parallel(halve, options)(x);
    EXPECT_THAT(x, ElementsAre(10, 8, 7, 6.25));
  });
}

TEST_P(ControlFlow, AddressesMayDependOnValues) {
  const auto histogram = [](In<double> samples, Out<std::int32_t> bins, Out<std::int32_t> rank) {
    loop("i", 0, samples.size(), [&](Int i) { rank[i] = bins[Int(samples[i])]++; });
  };
  inEveryDirectMode([&](const Options& options) {
    Integers bins(3);
    Integers rank(5);
    parallel(histogram, options)(Reals{2.5, 0.1, 2.9, 2.0, 0.7}, bins, rank);
    EXPECT_THAT(bins, ElementsAre(2, 0, 3));
    EXPECT_THAT(rank, ElementsAre(0, 0, 1, 2, 1));
  });
}

TEST_P(ControlFlow, BranchesAndSelectFollowValues) {
  const auto collatz = [](Out<std::int64_t> x, Out<double> direction) {
    loop("i", 1, x.size(), [&](Int i) {
      when(x[i - 1] % 2 == 0, [&] { x[i] = x[i - 1] / 2; }, [&] { x[i] = 3 * x[i - 1] + 1; });
      direction[i] = select(x[i] > x[i - 1], 1, -0.5);
    });
  };
  inEveryFormAndMode([&](const Options& options) {
    std::vector<std::int64_t> x(5, 6);
    Reals direction(5);
    parallel(collatz, options)(x, direction);
    EXPECT_THAT(x, ElementsAre(6, 3, 10, 5, 16));
    EXPECT_THAT(direction, ElementsAre(0, -0.5, 1, -0.5, 1));
  });
}

TEST_P(ControlFlow, ABranchNotTakenHasNoEffect) {
  // Evaluating both arms would divide by zero, and would spread a NaN.
  const auto guarded = [](In<std::int32_t> divisor, In<double> v, Out<double> x) {
    loop("i", 0, x.size(), [&](Int i) { when(divisor[i] != 0, [&] { x[i] += 12 / divisor[i] * v[i]; }); });
  };
  inEveryFormAndMode([&](const Options& options) {
    Reals x(3, 1);
    parallel(guarded, options)(Integers{5, 0, -4}, Reals{1, NAN, 2}, x);
    EXPECT_THAT(x, ElementsAre(3, 1, -5));
  });
}

TEST_P(ControlFlow, ConditionsShortCircuit) {
  const auto peaks = [](In<double> v, Out<std::int32_t> peak) {
    loop("i", 0, v.size(),
         [&](Int i) { peak[i] = (i == 0 || v[i - 1] < v[i]) && !(i + 1 < v.size() && v[i + 1] > v[i]); });
  };
  inEveryFormAndMode([&](const Options& options) {
    Integers peak(5);
    parallel(peaks, options)(Reals{3, 1, 4, 1, 5}, peak);
    EXPECT_THAT(peak, ElementsAre(1, 0, 1, 0, 1));
  });
}

LCD_TEST_ON_EVERY_TARGET(ControlFlow);

}  // namespace
}  // namespace lcd::test
