// Loops whose result could depend on how their terms are grouped, or on the order of their iterations.

#include <cmath>
#include <numeric>

#include "e2e_tests/harness.h"
#include "lcd/atomics.h"
#include "lcd/parallel.h"
#include "lcd/scan.h"

namespace lcd {
namespace {

using test::throwsWith;
using testing::ElementsAre;
using Doubles = std::vector<double>;
using Integers = std::vector<std::int32_t>;
using Longs = std::vector<std::int64_t>;

class Regrouping : public test::OnEveryTarget {
 protected:
  static Options inParallelForm() { return onTarget({.form = Form::Parallel}); }
  static std::size_t large() { return test::sizeFor<std::size_t>(device(), 300'007, 3001); }
};

/// From `tiny`, their running product swings between it and its reciprocal. Two factors in a row are out of range.
template <class T>
std::vector<T> swings(std::size_t size, T tiny) {
  std::vector<T> factors(size);
  for (std::size_t i = 0; i < size; ++i) factors[i] = i % 4 < 2 ? T{1} / tiny : tiny;
  return factors;
}

template <class T>
void checkProducts(const Options& options, std::size_t size, T tiny) {
  const auto product =
      parallel([](In<T> x, Out<T> p) { loop("i", 0, x.size(), [&](Int i) { p[0] *= x[i]; }); }, options);
  const auto scan = parallel([](In<T> x, Out<T> y) { inclusiveScan(x, y, Combine::Product); }, options);
  const auto check = [&](T start, std::vector<T> x) {
    std::vector<T> total{start};
    product(x, total);
    x.insert(x.begin(), start);
    std::vector<T> prefixes(x.size()), wanted(x.size());
    std::partial_sum(x.begin(), x.end(), wanted.begin(), std::multiplies());
    scan(x, prefixes);
    EXPECT_EQ(total[0], wanted.back());
    EXPECT_TRUE(prefixes == wanted);
  };
  check(0, std::vector<T>(size, 10));
  check(tiny, swings(size, tiny));
  check(1, std::vector<T>(size, 0.5));
}

TEST_P(Regrouping, AProductOverflowsOnlyIfTheSerialOneDoes) {
  checkProducts(inParallelForm(), large(), 0x1p-900);
  checkProducts(inParallelForm(), large(), 0x1p-100F);
  checkProducts(inParallelForm(), large(), std::complex(0.0, 0x1p-900));
}

TEST_P(Regrouping, AProductKeepsInfinitiesNansAndSubnormalNumbers) {
  const auto product = parallel(
      [](In<double> x, Out<double> p) { loop("i", 0, x.size(), [&](Int i) { p[0] *= x[i]; }); }, inParallelForm());
  const auto of = [&](const Doubles& x) {
    Doubles p{1};
    product(x, p);
    return p[0];
  };
  EXPECT_EQ(of(Doubles(2001, -2)), -INFINITY);
  EXPECT_EQ(of({2, INFINITY, 0x1p-1000}), INFINITY);
  EXPECT_THAT(of({0, 3, INFINITY}), testing::IsNan());
  EXPECT_EQ(of({0x1p-1074, 3}), 0x3p-1074);
  EXPECT_EQ(of({0x1p-1074, 0x1p1023, 0x1p1023, 0x1.8p51}), 0x1.8p1023);
}

TEST_P(Regrouping, NoFormLetsAGroupOfFactorsOverflow) {
  constexpr double kTiny = 0x1p-900;
  constexpr int kLength = 600;
  const Doubles x = swings(kLength, kTiny);
  const auto rows = [](In<double> x, Out<double> y) {
    loop("i", 1, y.size(), [&](Int i) {
      Var product = y[i - 1];
      loop("j", 0, x.size(), [&](Int j) { product *= x[j]; });
      y[i] = product;
    });
  };
  const auto independentRows = [](In<double> x, Out<double> y) {
    loop("i", 0, y.size(), [&](Int i) { loop("j", 0, x.size(), [&](Int j) { y[i] *= x[j]; }); });
  };
  const auto pairs = [](In<double> x, Out<double> y) {
    loop("i", 0, x.size() / 2, [&](Int i) { y[0] = y[0] * x[2 * i] * x[2 * i + 1]; });
  };
  const auto check = [&](const auto& function, const Options& options) {
    Doubles y(3, kTiny);
    parallel(function, options)(x, y);
    EXPECT_THAT(y, testing::Each(kTiny));
  };
  inEveryFormAndMode([&](const Options& options) { check(rows, options); }, {.thread_map = "j"});
  check(rows, onTarget());
  check(independentRows, onTarget());
  check(pairs, onTarget());
  EXPECT_THAT([&] { check(pairs, inParallelForm()); }, throwsWith<InputError>("several factors in an iteration"));
}

TEST_P(Regrouping, AnExtremumThatDoesNotFitItsElementIsAFailure) {
  const auto extrema = [](Indices bins, In<std::int64_t> x, Out<std::int32_t> least, Out<std::int32_t> most) {
    loop("i", 0, x.size(), [&](Int i) {
      least[0] = min(least[0], x[i]);
      most[bins[i]] = max(most[bins[i]], -x[i]);
    });
  };
  const auto check = [&](const Options& options) {
    const auto function = parallel(extrema, options);
    const Integers bins{0, 1, 0, 1};
    Integers least{7}, most{0, 0};
    // Terms that lose may be of any size.
    function(bins, Longs{-3, 1LL << 40, INT32_MIN + 1, 5}, least, most);
    EXPECT_THAT(least, ElementsAre(INT32_MIN + 1));
    EXPECT_THAT(most, ElementsAre(INT32_MAX, 0));
    EXPECT_THAT([&] { function(bins, Longs{1, INT32_MIN, 2, 3}, least, most); },
                throwsWith<LoopFailure>("the maximum does not fit in the 32 bits of element 1"));
    EXPECT_THAT([&] { function(bins, Longs{1, 2, -(1LL << 40), 3}, least, most); },
                throwsWith<LoopFailure>("the minimum does not fit in the 32 bits of element 0"));
  };
  check(inParallelForm());
  inEveryFormAndMode(check);
}

TEST_P(Regrouping, AnAtomicOperationMayPlaceAStore) {
  const auto compact = parallel(
      [](In<std::int32_t> keys, Out<std::int32_t> count, Out<std::int32_t> kept, Out<std::int32_t> claimed,
         Out<std::int32_t> owners) {
        loop("i", 0, keys.size(), [&](Int i) {
          when(keys[i] == 0, [&] { kept[atomicAdd(count[0], 1)] = i; });
          when(atomicExchange(claimed[keys[i]], 1) == 0, [&] { owners[keys[i]] = i; });
        });
      },
      onTarget());
  Integers keys(large()), wanted;
  for (int i = 0; i < std::ssize(keys); ++i) keys[i] = i % 3;
  for (int i = 0; i < std::ssize(keys); i += 3) wanted.push_back(i);
  Integers count{0}, kept(wanted.size()), claimed(3), owners(3, -1);
  compact(keys, count, kept, claimed, owners);
  std::ranges::sort(kept);
  EXPECT_TRUE(kept == wanted);
  for (int key = 0; key < 3; ++key) EXPECT_EQ(owners[key] % 3, key);

  count = {1};
  EXPECT_THAT([&] { compact(keys, count, kept, claimed, owners); }, throwsWith<InputError>("out of range"));
}

TEST_P(Regrouping, TooManyReductionsAreNamedAsTheObstacle) {
  constexpr int kSums = 25;
  const auto sums = [](In<double> x, Out<double> sum) {
    loop("i", 0, x.size(), [&](Int i) {
      for (int k = 0; k < kSums; ++k) sum[k] += x[i];
    });
  };
  Doubles sum(kSums);
  EXPECT_THAT([&] { parallel(sums, inParallelForm())(Doubles(3), sum); },
              throwsWith<InputError>("has 25 reductions or scans, and the limit is 24"));
  parallel(sums, onTarget())(Doubles{1, 2, 3}, sum);
  EXPECT_THAT(sum, testing::Each(6));
}

TEST_P(Regrouping, MixedPrecisionIsNamedAsTheObstacle) {
  const auto filter = [](In<float> u, Out<float> y) {
    loop("i", 1, y.size(), [&](Int i) { y[i] = u[i] + 0.5 * y[i - 1]; });
  };
  const auto halfSum = [](In<float> u, Out<float> y) { loop("i", 0, u.size(), [&](Int i) { y[0] += 0.5 * u[i]; }); };
  const std::vector<float> u(100);
  std::vector<float> y(100);
  EXPECT_THAT([&] { parallel(filter, onTarget({.form = Form::Staged}))(u, y); }, throwsWith<InputError>("write 0.5F"));
  EXPECT_THAT([&] { parallel(halfSum, inParallelForm())(u, y); }, throwsWith<InputError>("write 0.5F"));
}

LCD_TEST_ON_EVERY_TARGET(Regrouping);

}  // namespace
}  // namespace lcd
