// What cannot give the serial result does not compile, or is an error that names the user's file and line.

#include <cmath>
#include <source_location>

#include "e2e_tests/harness.h"
#include "lcd/parallel.h"

namespace lcd::test {
namespace {

using testing::ElementsAre;
using Reals = std::vector<double>;
using Integers = std::vector<std::int32_t>;

template <class T>
concept NativeCondition = requires(T value) { value ? 1 : 0; };
template <class Target>
concept Assignable = requires(Var<double> value) { std::declval<Target>() = value; } ||
                     requires { std::declval<Target>() = 0; } || requires { std::declval<Target>() += 1; };
template <class Array>
using ElementOf = decltype(std::declval<Array>()[0]);
template <class Index>
concept Subscript = requires(In<double> x, Index i) { x[i]; };
template <class Body>
concept LoopBody = requires(Body body) { loop("i", 0, 1, body); };
template <class T>
concept Comparable = requires(Var<T> a) { a < a; };

static_assert(NativeCondition<bool> && !NativeCondition<Bool> && !NativeCondition<Int> &&
              !NativeCondition<ElementOf<Out<double>>>);
static_assert(!std::is_constructible_v<int, Int> && !std::is_constructible_v<double, Var<double>>);
static_assert(Assignable<ElementOf<Out<double>>> && !Assignable<ElementOf<Out<double>>&>, "auto t = x[i]; t = 0;");
static_assert(!Assignable<ElementOf<In<double>>> && !Assignable<ElementOf<Fixed<double>>> &&
              !Assignable<ElementOf<Indices>>);
static_assert(std::is_convertible_v<Out<double>, In<double>> && !std::is_convertible_v<In<double>, Out<double>>);
static_assert(!std::is_copy_assignable_v<Out<double>> && !std::is_copy_constructible_v<Array<double>>);
static_assert(Subscript<Int> && !Subscript<Var<double>> && !Subscript<double>);
static_assert(std::is_constructible_v<Int, Var<double>> && !std::is_convertible_v<Var<double>, Int>);
static_assert(!std::is_constructible_v<Var<double>, Var<std::complex<double>>>);
static_assert(Comparable<double> && !Comparable<std::complex<double>>);
static_assert(LoopBody<void (*)(Int)> && !LoopBody<bool (*)(Int)>, "a native return is no early exit");

/// Matches a function that throws an error about the line that many below the call.
template <class Exception = InputError>
auto blamesLine(int below, std::source_location here = std::source_location::current()) {
  return testing::ThrowsMessage<Exception>(
      testing::ContainsRegex("refusals_test.cpp:" + std::to_string(here.line() + below) + "[: ]"));
}

using Refusals = OnEveryTarget;

TEST_P(Refusals, AnIndexFromThePatternIsChecked) {
  const auto isRefused = blamesLine(2);
  const auto move = [](Indices64 from, Indices64 to, Out<double> x) {
    loop("i", 0, from.size(), [&](Int i) { x[to[i]] = x[from[i]] + 1; });
  };
  inEveryFormAndMode([&](const Options& options) {
    const auto compiled = parallel(move, options);
    const std::vector<std::int64_t> good{0, 1};
    for (const std::int64_t index : {std::int64_t{-1}, std::int64_t{2}, (std::int64_t{1} << 32) + 1}) {
      const std::vector<std::int64_t> bad{0, index};
      DeviceArray memory(device(), Reals(4, 7));
      const auto x = onDevice(memory.data() + 1, 2);
      EXPECT_THAT([&] { compiled(bad, good, x); }, isRefused);
      EXPECT_THAT([&] { compiled(good, bad, x); }, isRefused);
      EXPECT_THAT(memory.toHost(), ElementsAre(7, testing::_, testing::_, 7));
    }
  });
}

TEST_P(Refusals, ALoopThatOutrunsItsArrayIsAnError) {
  const auto isRefused = blamesLine(2);
  const auto prefix = [](In<double> b, Out<double> x, Int n) {
    loop("i", 1, n, [&](Int i) { x[i] = x[i - 1] + b[i]; });
  };
  inEveryFormAndMode([&](const Options& options) {
    const auto compiled = parallel(prefix, options);
    Reals x(3);
    EXPECT_THAT([&] { compiled(Reals(2), x, 3); }, isRefused);
    EXPECT_THAT([&] { compiled(Reals(9), x, 9); }, isRefused);
  });
}

TEST_P(Refusals, AnIndexFromValuesIsCheckedInEveryRun) {
  const auto isRefused = blamesLine(2);
  const auto count = [](In<std::int32_t> keys, Out<double> bins) {
    loop("i", 0, keys.size(), [&](Int i) { bins[keys[i]] += 1; });
  };
  inEveryDirectMode([&](const Options& options) {
    Reals bins(2);
    const auto plan = parallel(count, options).plan(Integers(3), bins);
    EXPECT_THAT([&] { plan.run({}, Integers{0, 1 << 30, 1}, bins); }, isRefused);
    bins = {0, 0};
    plan.run({}, Integers{1, 0, 1}, bins);
    EXPECT_THAT(bins, ElementsAre(1, 2));
  });
}

TEST_P(Refusals, ARealThatFitsNoIntegerIsOutOfRangeAsAnIndex) {
  const auto isRefused = blamesLine(2);
  const auto count = [](In<double> samples, Out<double> bins) {
    loop("i", 0, samples.size(), [&](Int i) { bins[Int(samples[i])] += 1; });
  };
  const auto compiled = parallel(count, onTarget());
  Reals bins(2);
  for (const double sample : {1e300, -1e300, HUGE_VAL, std::nan("")})
    EXPECT_THAT([&] { compiled(Reals{sample}, bins); }, isRefused);
}

TEST_P(Refusals, AnIndexThatRoundsThePatternIsCheckedAgainByTheKernel) {
  if (device().facts().lanes == 1) GTEST_SKIP() << "only lanes round differently from the inspector";
  const auto isRefused = blamesLine(5);
  const auto follow = [](Indices64 terms, Indices to, Out<double> x) {
    loop("i", 0, to.size(), [&](Int i) {
      Var sum = 0.0;
      loop("j", 0, terms.size(), [&](Int j) { sum += Var<double>(terms[j]); });
      x[to[i]] += x[Int(sum)];
    });
  };
  // In the inspector's serial order the first term swallows every 1, so the index is 0. Other lanes keep theirs.
  std::vector<std::int64_t> terms(129, 1);
  terms.front() = std::int64_t{1} << 60;
  terms.back() = -terms.front();
  Reals x(3);
  const Options options = onTarget({.thread_map = "j", .dependence_protocol = DependenceProtocol::Flags});
  const auto plan = parallel(follow, options).plan(terms, Integers{0, 1, 2}, x);
  EXPECT_THAT([&] { plan.run({}, x); }, isRefused);
}

TEST_P(Refusals, AnIndexIntoALocalArrayIsChecked) {
  const auto isRefused = blamesLine(4);
  const auto pick = [](In<std::int32_t> keys, Out<double> x) {
    loop("i", 0, x.size(), [&](Int i) {
      const Array<double> local(3, 1);
      local[keys[i]] = 5;
      x[i] = local[2];
    });
  };
  const auto compiled = parallel(pick, onTarget());
  Reals x(2);
  compiled(Integers{2, 0}, x);
  EXPECT_THAT(x, ElementsAre(5, 1));
  EXPECT_THAT([&] { compiled(Integers{2, 3}, x); }, isRefused);
}

TEST_P(Refusals, AnIndexOutOfRangeMattersOnlyInABranchThatIsTaken) {
  const auto isRefused = blamesLine(2);
  const auto next = [](In<double> v, Out<double> x) {
    loop("i", 0, x.size(), [&](Int i) { when(v[i] > 0, [&] { x[i] = v[i + 1]; }); });
  };
  inEveryDirectMode([&](const Options& options) {
    const auto compiled = parallel(next, options);
    Reals x(2);
    compiled(Reals{1, -3}, x);
    EXPECT_THAT(x, ElementsAre(-3, 0));
    EXPECT_THAT([&] { compiled(Reals{1, 3}, x); }, isRefused);
  });
}

TEST_P(Refusals, AVariableCannotEscapeItsLoop) {
  const auto isRefused = blamesLine(3);
  const auto escape = [](Out<double> x) {
    std::optional<Int> kept;
    loop("i", 0, x.size(), [&](Int i) { kept.emplace(i); }), x[*kept] = 1;
  };
  EXPECT_THAT([&] { parallel(escape, onTarget()); }, isRefused);
}

TEST_P(Refusals, AnArrayCannotEscapeItsBranch) {
  const auto isRefused = blamesLine(3);
  const auto escape = [](Out<double> x) {
    std::optional<Array<double>> kept;
    loop("i", 0, x.size(), [&](Int i) { when(i > 0, [&] { kept.emplace(Array<double>(2)); }), x[i] = (*kept)[0]; });
  };
  EXPECT_THAT([&] { parallel(escape, onTarget()); }, isRefused);
}

TEST_P(Refusals, AVariableCannotEscapeItsFunction) {
  std::optional<Int> kept;
  const auto isRefused = blamesLine(4);
  const auto fill = [&](Out<double> x, Int n) {
    if (!kept) kept.emplace(n);
    // The second trace meets the first one's variable.
    loop("i", 0, n, [&](Int i) { x[i] = *kept; });
  };
  parallel(fill, onTarget());
  EXPECT_THAT([&] { parallel(fill, onTarget()); }, isRefused);
  EXPECT_THAT([&] { *kept + 1; }, throwsWith<InputError>("lcd::parallel"));
}

TEST_P(Refusals, BreakNeedsALoop) {
  const auto isRefused = blamesLine(1);
  const auto stray = [](Int n) { when(n > 0, [] { breakLoop(); }); };
  EXPECT_THAT([&] { parallel(stray, onTarget()); }, isRefused);
}

TEST_P(Refusals, AStepOfZeroIsAFailure) {
  const auto fails = blamesLine<LoopFailure>(1);
  const auto stuck = [](Out<double> x, Int step) { loop("i", 2, 0, step, [&](Int i) { x[i] = 1; }); };
  inEveryFormAndMode([&](const Options& options) {
    Reals x(3);
    EXPECT_THAT([&] { parallel(stuck, options)(x, 0); }, fails);
  });
}

TEST_P(Refusals, AnIntegerDivisionByZeroIsAFailure) {
  const auto fails = blamesLine<LoopFailure>(2);
  const auto divide = [](Out<std::int32_t> k, LiveInt divisor) {
    loop("i", 0, k.size(), [&](Int i) { k[i] /= divisor; });
  };
  inEveryFormAndMode([&](const Options& options) {
    const auto compiled = parallel(divide, options);
    Integers k{7, -7};
    compiled(k, 2);
    EXPECT_THAT(k, ElementsAre(3, -3));
    EXPECT_THAT([&] { compiled(k, 0); }, fails);
  });
}

TEST_P(Refusals, ALocalArrayNeedsASizeKnownWhileTracing) {
  const auto isRefused = blamesLine(3);
  const auto growing = [](Out<double> x) {
    loop("i", 0, x.size(), [&](Int i) {
      const Array<double> local(i + 1);
      x[i] = local[i];
    });
  };
  EXPECT_THAT([&] { parallel(growing, onTarget()); }, isRefused);
}

TEST_P(Refusals, ACreatedArrayNeedsASizeFromThePattern) {
  const auto liveIsRefused = blamesLine(1);
  const auto live = [](LiveInt n) { return Array<double>(n); };
  EXPECT_THAT([&] { parallel(live, onTarget())(3); }, liveIsRefused);

  const auto negativeIsRefused = blamesLine(1);
  const auto planned = [](Int n) { return Array<double>(n); };
  EXPECT_THAT([&] { parallel(planned, onTarget())(-1); }, negativeIsRefused);
}

TEST_P(Refusals, AHostLoopCannotDependOnValues) {
  const auto isRefused = blamesLine(2);
  const auto repeat = [](Out<double> x, LiveInt sweeps) {
    loop("sweep", 0, sweeps, [&](Int) { loop("i", 0, x.size(), [&](Int i) { x[i] += 1; }); });
  };
  EXPECT_THAT([&] { parallel(repeat, onTarget({.block_map = "i"})); }, isRefused);
}

TEST_P(Refusals, ThePackedFormNamesTheLineThatRulesItOut) {
  const auto isRefused = blamesLine(3);
  const auto lookUp = [](In<std::int32_t> keys, Out<double> x) {
    loop("i", 0, keys.size(), [&](Int i) {
      const Var found = x[keys[i]];
      x[i] = found + 1;
    });
  };
  Reals x(2);
  EXPECT_THAT([&] { parallel(lookUp, onTarget({.form = Form::Packed}))(Integers(2), x); }, isRefused);
}

TEST_P(Refusals, AnExceptionWhileTracingLeavesTheNextTraceUnharmed) {
  const auto fill = [](bool fail) {
    return [fail](Out<double> x) {
      loop("i", 0, x.size(), [&](Int i) {
        if (fail) throw std::domain_error("the user's own");
        x[i] = i;
      });
    };
  };
  EXPECT_THROW(parallel(fill(true), onTarget()), std::domain_error);
  Reals x(2);
  parallel(fill(false), onTarget())(x);
  EXPECT_THAT(x, ElementsAre(0, 1));
}

LCD_TEST_ON_EVERY_TARGET(Refusals);

}  // namespace
}  // namespace lcd::test
