// When a plan reads each kind of argument, which arguments may overlap, and how a run reports a failure.

#include "e2e_tests/harness.h"
#include "lcd/parallel.h"

namespace lcd::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Reals = std::vector<double>;
using Integers = std::vector<std::int32_t>;

void propagate(Indices from, Fixed<double> weight, In<double> b, Out<double> x, Var<double> scale, LiveInt offset,
               Int n) {
  loop("i", 1, n, [&](Int i) { x[i] = weight[i] * x[from[i]] + scale * b[i] + offset; });
}

class Arguments : public OnEveryTarget {
 protected:
  [[nodiscard]] auto planFor(const Options& options) const {
    return parallel(propagate, options).plan(from_, weight_, ofSize<double>(4), ofSize<double>(4), 0, 0, 4);
  }

  [[nodiscard]] Reals resultOf(const auto& plan, double scale = 1, int offset = 0) const {
    Reals x(4, 1);
    plan.run({}, b_, x, scale, offset);
    return x;
  }

  Integers from_{0, 0, 1, 1};
  Reals weight_{0, 2, 3, 4};
  Reals b_{1, 10, 20, 30};
  const Reals expected_{1, 12, 56, 78};
};

TEST_P(Arguments, LaterChangesToThePatternAndCoefficientsDoNotReachAPlan) {
  inEveryFormAndMode([&](const Options& options) {
    Integers from = from_;
    Reals weight = weight_;
    DeviceArray deviceFrom(device(), from);
    DeviceArray deviceWeight(device(), weight);
    const auto compiled = parallel(propagate, options);
    const auto fromHost = compiled.plan(from, weight, b_, ofSize<double>(4), 0, 0, 4);
    const auto fromDevice = compiled.plan(deviceFrom, deviceWeight, b_, ofSize<double>(4), 0, 0, 4);
    std::ranges::fill(from, 1 << 30);
    std::ranges::fill(weight, NAN);
    deviceFrom.assign(from);
    deviceWeight.assign(weight);
    EXPECT_EQ(resultOf(fromHost), expected_);
    EXPECT_EQ(resultOf(fromDevice), expected_);
  });
}

TEST_P(Arguments, LiveScalarsAndArraysAreReadInEveryRun) {
  inEveryFormAndMode([&](const Options& options) {
    const auto plan = planFor(options);
    EXPECT_THAT(resultOf(plan, 0, 1), ElementsAre(1, 3, 10, 13));
    EXPECT_EQ(resultOf(plan), expected_);
    Reals x(4, -1);
    plan.run({}, Reals{0, 2, 4, 6}, x, 0.5, 0);
    EXPECT_THAT(x, ElementsAre(-1, -1, -1, -1));
  });
}

TEST_P(Arguments, UpdateTakesTheCoefficientsAsTheyAreThen) {
  inEveryFormAndMode([&](const Options& options) {
    const auto plan = planFor(options);
    DeviceArray weight(device(), Reals{0, 1, -1, 0});
    plan.update({}, weight);
    weight.assign(Reals(4, NAN));
    EXPECT_THAT(resultOf(plan), ElementsAre(1, 11, 9, 30));
    plan.update({}, weight_);
    EXPECT_EQ(resultOf(plan), expected_);
  });
}

TEST_P(Arguments, PlansOfOneLoopAreIndependent) {
  inEveryFormAndMode([&](const Options& options) {
    const auto compiled = parallel(propagate, options);
    const auto whole = compiled.plan(from_, weight_, b_, ofSize<double>(4), 0, 0, 4);
    const auto part = compiled.plan(Integers(4), weight_, b_, ofSize<double>(4), 0, 0, 3);
    part.update({}, Reals(4, 5));
    EXPECT_THAT(resultOf(part), ElementsAre(1, 15, 25, 1));
    EXPECT_EQ(resultOf(whole), expected_);
  });
}

TEST_P(Arguments, ASizeOtherThanThePlannedOneIsAnError) {
  inEveryFormAndMode(
      [&](const Options& options) {
        const auto plan = planFor(options);
        Reals x(4);
        EXPECT_THAT([&] { plan.run({}, Reals(3), x, 1, 0); }, throwsWith<InputError>("source"));
        EXPECT_THAT([&] { plan.update({}, Reals(5)); }, throwsWith<InputError>("weight"));
        EXPECT_EQ(resultOf(plan), expected_);
      },
      {.argument_names = {"from", "weight", "source", "x", "scale", "offset", "n"}});
}

TEST_P(Arguments, IdenticalRangesRunInPlace) {
  inEveryFormAndMode([&](const Options& options) {
    const auto plan = planFor(options);
    Reals host = b_;
    plan.run({}, host, host, 1, 0);
    EXPECT_EQ(host, expected_);
    DeviceArray x(device(), b_);
    plan.run({}, x, x, 1, 0);
    EXPECT_EQ(x.toHost(), expected_);
  });
}

TEST_P(Arguments, InPlaceIsAnErrorIfTheInputIsReadAfterItsOverwriting) {
  const auto shift = [](In<double> b, Out<double> x) { loop("i", 1, x.size(), [&](Int i) { x[i] = b[i - 1] + 1; }); };
  inEveryFormAndMode([&](const Options& options) {
    Reals x(4);
    EXPECT_THAT([&] { parallel(shift, options)(x, x); }, throwsWith<InputError>("cannot run in place"));
    EXPECT_EQ(x, Reals(4));
  });
}

TEST_P(Arguments, OtherOverlapsWithAWrittenArrayAreErrors) {
  const auto copy = [](Fixed<double> a, In<double> b, Out<double> x, Out<double> y) {
    loop("i", 0, x.size(), [&](Int i) { x[i] = a[i], y[i] = b[i]; });
  };
  inEveryFormAndMode([&](const Options& options) {
    const auto compiled = parallel(copy, options);
    Reals memory{1, 2, 3, 4, 5, 6};
    const auto at = [&](int first) { return std::span(memory).subspan(first, 2); };
    const auto isRefused = throwsWith<InputError>("overlap");
    EXPECT_THAT([&] { compiled(at(0), at(3), at(2), at(4)); }, isRefused);
    EXPECT_THAT([&] { compiled(at(0), at(0), at(2), at(2)); }, isRefused);
    EXPECT_THAT([&] { compiled(at(2), at(0), at(2), at(4)); }, isRefused);
    compiled(at(0), at(0), at(2), at(4));
    EXPECT_THAT(memory, ElementsAre(1, 2, 1, 2, 1, 2));
  });
}

TEST_P(Arguments, AReturnedArrayCannotOverwriteAnInput) {
  const auto twice = [](In<double> b) {
    Array<double> sum(b.size());
    loop("pass", 0, 2, [&](Int) { loop("i", 0, b.size(), [&](Int i) { sum[i] += b[i]; }); });
    return sum;
  };
  const auto plan = parallel(twice, onTarget({.block_map = "i"})).plan(b_);
  EXPECT_THAT([&] { plan.run({}, b_, b_); }, throwsWith<InputError>("memory of its own"));
}

TEST_P(Arguments, AnArrayOfANegativeSizeIsOutOfMemory) {
  for (const std::size_t size : {SIZE_MAX, SIZE_MAX / sizeof(double) + 1})
    EXPECT_THAT([=] { return DeviceArray<double>(device(), size).size(); }, throwsWith<DeviceError>("out of memory"));
}

LCD_TEST_ON_EVERY_TARGET(Arguments);

using Require = OnEveryTarget;

/// Runs backward, so that the earliest failure has the largest index.
void divideBackward(Fixed<double> pivot, In<double> b, Out<double> x) {
  loop("i", x.size() - 1, -1, -1, [&](Int i) {
    require(b[i] >= 0, "negative input at", i);
    require(pivot[i] != 0, "zero pivot at", i);
    x[i] = b[i] / pivot[i];
    when(i % 2 == 0 && i + 1 < x.size(), [&] { x[i] += x[i + 1]; });
  });
}

TEST_P(Require, ReportsTheEarliestFailureInSerialOrder) {
  constexpr int kSize = 3000;
  inEveryFormAndMode([&](const Options& options) {
    const auto compiled = parallel(divideBackward, options);
    Reals pivot(kSize, 1);
    Reals b(kSize, 1);
    Reals x(kSize);
    const auto call = [&] { compiled(pivot, b, x); };
    // Row 2000 waits for another, and the odd rows do not.
    pivot[7] = pivot[2000] = 0;
    b[1999] = -1;
    EXPECT_THAT(call, throwsWith<LoopFailure>("zero pivot at 2000"));
    b[2000] = -1;
    EXPECT_THAT(call, throwsWith<LoopFailure>("negative input at 2000"));
  });
}

TEST_P(Require, ReportsTheEarliestFailureDeepInALongRow) {
  const auto total = [](In<double> v, Out<double> sum) {
    loop("i", 0, sum.size(), [&](Int i) {
      Var partial = 0.0;
      loop("j", 0, v.size(), [&](Int j) { require(v[j] >= 0, "negative input at", j), partial += v[j]; });
      sum[i] = partial;
    });
  };
  // Two lanes fail, and a mix of their indices' bits would be neither.
  constexpr int kFirst = 69 * 1024 - 1;
  Reals v(kFirst + 2, 1);
  v[kFirst] = v[kFirst + 1] = -1;
  Reals sum(1);
  EXPECT_THAT([&] { parallel(total, onTarget({.thread_map = "j", .form = Form::Direct}))(v, sum); },
              throwsWith<LoopFailure>("negative input at " + std::to_string(kFirst)));
}

TEST_P(Require, AFailureInAnEarlierLoopComesFirst) {
  const auto twice = [](In<double> v) {
    loop("pass", 0, 2, [&](Int pass) {
      loop("i", 0, v.size(), [&](Int i) { require(v[i] != pass, "first loop at", i); });
      loop("i", 0, v.size(), [&](Int i) { require(v[i] != pass + 10, "second loop at", i); });
    });
  };
  inEveryFormAndMode(
      [&](const Options& options) {
        const auto compiled = parallel(twice, options);
        EXPECT_THAT([&] { compiled(Reals{1, 10, 0}); }, throwsWith<LoopFailure>("first loop at 2"));
        EXPECT_THAT([&] { compiled(Reals{1, 11, 10}); }, throwsWith<LoopFailure>("second loop at 2"));
      },
      {.block_map = "i"});
}

TEST_P(Require, AFailureInAnEarlierRunComesFirst) {
  inEveryFormAndMode([&](const Options& options) {
    DeviceArray<double> x(device(), 3);
    const DeviceArray failsLate(device(), Reals{-1, 1, 1});
    const DeviceArray failsAtOnce(device(), Reals{1, 1, -1});
    const auto plan = parallel(divideBackward, options).plan(Reals(3, 1), failsLate, x);
    plan.run({}, failsLate, x);
    plan.run({}, failsAtOnce, x);
    EXPECT_THAT([&] { plan.wait(); }, throwsWith<LoopFailure>("negative input at 0"));
  });
}

TEST_P(Require, TheLoopCarriesOnAndThePlanStaysUsable) {
  inEveryFormAndMode([&](const Options& options) {
    DeviceArray b(device(), Reals{2, -4, 6});
    DeviceArray<double> x(device(), 3);
    const auto plan = parallel(divideBackward, options).plan(Reals(3, 2), b, x);
    plan.run({}, b, x);
    const std::optional<LoopFailure> failure = plan.status();
    ASSERT_TRUE(failure);
    EXPECT_EQ(failure->index(), 1);
    EXPECT_THAT(failure->location(), HasSubstr("arguments_test.cpp:"));
    EXPECT_THAT(x.toHost(), ElementsAre(-1, -2, 3));
    EXPECT_FALSE(plan.status());

    b.assign(Reals{2, 4, 6});
    plan.update({}, Reals{1, 1, 0});
    plan.run({}, b, x);
    EXPECT_THAT([&] { plan.wait(); }, throwsWith<LoopFailure>("zero pivot at 2"));

    plan.update({}, Reals(3, 1));
    plan.run({}, b, x);
    EXPECT_FALSE(plan.status());
    EXPECT_THAT(x.toHost(), ElementsAre(6, 4, 6));
  });
}

TEST_P(Require, AConditionOnThePatternFailsInEveryRun) {
  const auto nonEmpty = [](Indices Ap, Out<double> x) {
    loop("i", 0, x.size(), [&](Int i) {
      require(Ap[i] < Ap[i + 1], "empty row", i);
      x[i] = i;
    });
  };
  inEveryFormAndMode([&](const Options& options) {
    Reals x(4);
    const auto plan = parallel(nonEmpty, options).plan(Integers{0, 1, 1, 2, 2}, x);
    for (int run = 0; run < 2; ++run) EXPECT_THAT([&] { plan.run({}, x); }, throwsWith<LoopFailure>("empty row 1"));
  });
}

LCD_TEST_ON_EVERY_TARGET(Require);

}  // namespace
}  // namespace lcd::test
