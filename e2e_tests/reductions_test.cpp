// The parallel form's reductions, scans and shared inner loops.

#include <cmath>
#include <numeric>
#include <random>

#include "e2e_tests/harness.h"
#include "lcd/parallel.h"
#include "lcd/scan.h"
#include "test_support/occurrences.h"

namespace lcd {
namespace {

using test::throwsWith;
using testing::ElementsAre;
using Doubles = std::vector<double>;
using Integers = std::vector<std::int32_t>;

class Reductions : public test::OnEveryTarget {
 protected:
  static Options inParallelForm() { return onTarget({.form = Form::Parallel}); }
  /// Large enough for several blocks with unrolled tasks, and no multiple of either.
  static std::size_t large() { return test::sizeFor<std::size_t>(device(), 3'000'017, 9'001); }
};
using Scans = Reductions;

/// Small whole numbers, whose sums are exact in any order.
template <class T = double>
std::vector<T> digits(std::size_t size, unsigned seed = 1) {
  std::minstd_rand random(seed);
  std::vector<T> values(size);
  for (T& value : values) value = static_cast<T>(static_cast<int>(random() % 19) - 9);
  return values;
}

Doubles fractions(std::size_t size) {
  Doubles values(size);
  for (std::size_t i = 0; i < size; ++i) values[i] = std::sin(static_cast<double>(i)) * (i % 7 ? 1 : 1e9);
  return values;
}

TEST_P(Reductions, SeveralShareOneKernelWithTheStatementsAroundThem) {
  const auto statistics = parallel(
      [](In<double> x, Out<double> y, Out<double> out) {
        Var sum = 100.0;
        Var product = 1.0;
        Var least = 5.0;
        Int positives = 0;
        out[4] = -20;
        loop("i", 0, x.size(), [&](Int i) {
          y[i] += x[i];
          sum -= x[i] * y[i];
          product *= select(x[i] < 0, -1.0, 1.0);
          least = min(least, x[i]);
          out[4] = max(out[4], y[i]);
          when(x[i] > 0, [&] { ++positives; });
        });
        out[0] = sum, out[1] = product, out[2] = least, out[3] = positives * 2;
      },
      onTarget());
  for (const std::size_t n : {std::size_t{0}, std::size_t{1}, std::size_t{257}, large()}) {
    const Doubles x = digits(n);
    Doubles y = digits(n, 2), wanted{100, 1, 5, 0, -20}, wantedY = y, out(5, NAN);
    for (std::size_t i = 0; i < n; ++i) {
      wantedY[i] += x[i];
      wanted = {wanted[0] - x[i] * wantedY[i], x[i] < 0 ? -wanted[1] : wanted[1], std::min(wanted[2], x[i]),
                wanted[3] + (x[i] > 0 ? 2 : 0), std::max(wanted[4], wantedY[i])};
    }
    const auto plan = statistics.plan(x, y, out);
    plan.run({}, x, y, out);
    EXPECT_EQ(out, wanted) << n;
    EXPECT_TRUE(y == wantedY) << n;
    EXPECT_EQ(plan.schedule().form, Form::Parallel);
    EXPECT_EQ(plan.statistics(), std::nullopt);
    if (n > 0) EXPECT_EQ(test::occurrences(plan.emit(Stage::Kernel), "@entry("), 1);
  }
}

TEST_P(Reductions, RepeatTheirBitsAndStayOnTheDevice) {
  const auto dot = parallel(
      [](In<double> x, Out<double> result) {
        result[0] = 0;
        loop("i", 0, x.size(), [&](Int i) { result[0] += x[i] * x[i]; });
      },
      inParallelForm());
  const auto normalise = parallel(
      [](In<double> squares, Out<double> x) { loop("i", 0, x.size(), [&](Int i) { x[i] /= sqrt(squares[0]); }); },
      inParallelForm());
  DeviceArray<double> x(device(), fractions(large())), squares(device(), 1);
  const auto plan = dot.plan(x, squares);
  plan.run({}, x, squares);
  const Doubles first = squares.toHost();
  for (int repeat = 0; repeat < 3; ++repeat) {
    (repeat ? plan : dot.plan(x, squares)).run({}, x, squares);
    EXPECT_EQ(squares.toHost(), first);
  }
  normalise.plan(squares, x).run({}, squares, x);
  plan.run({}, x, squares);
  EXPECT_NEAR(squares.toHost()[0], 1, 1e-12);
}

TEST_P(Reductions, SumComplexNumbersAndFloats) {
  using Complex = std::complex<double>;
  const auto sums = parallel(
      [](In<float> x, Out<Complex> z, Out<float> f) {
        loop("i", x.size() - 1, -1, -1, [&](Int i) {
          z[0] += makeComplex(Var<double>(x[i]), Var<double>(1));
          f[0] += x[i];
        });
      },
      inParallelForm());
  const auto x = digits<float>(5000);
  std::vector<Complex> z{{1, 2}};
  std::vector<float> f{3};
  sums(x, z, f);
  const float total = std::reduce(x.begin(), x.end());
  EXPECT_EQ(z[0], Complex(1 + total, 5002));
  EXPECT_EQ(f[0], 3 + total);
}

TEST_P(Reductions, AKeyThatChangesAfterItsComparisonIsNoMinimum) {
  const auto track = parallel(
      [](const Out<double>& x, const Out<double>& result) {
        Var best = 1e9;
        loop("i", 0, x.size(), [&](const Int& i) {
          const Bool isLess = x[i] < best;
          x[i] += 5;
          when(isLess, [&] { best = x[i]; });
        });
        result[0] = best;
      },
      onTarget());
  Doubles x = digits(600);
  double expected = 1e9;
  for (const double value : x) expected = value < expected ? value + 5 : expected;
  Doubles result(1);
  track(x, result);
  EXPECT_EQ(result[0], expected);
  EXPECT_NE(track.plan(x, result).schedule().form, Form::Parallel);
}

TEST_P(Reductions, FindTheFirstOrLastOfEqualExtrema) {
  const auto locate = parallel(
      [](In<double> x, Out<double> value, Out<std::int32_t> at) {
        Var least = value[0];
        Int leastAt = -1;
        loop("i", 0, x.size(), [&](Int i) {
          when(x[i] < least, [&] { least = x[i], leastAt = i; });
          when(x[i] >= value[1], [&] { value[1] = x[i], at[1] = i; });
        });
        value[0] = least, at[0] = leastAt;
      },
      inParallelForm());
  Doubles x = digits(large());
  x[0] = x.back() = NAN;
  Doubles value{0, 0};
  Integers at{7, 7};
  locate(x, value, at);
  EXPECT_THAT(value, ElementsAre(-9, 9));
  EXPECT_THAT(at, ElementsAre(std::ranges::find(x, -9) - x.begin(), x.rend() - std::find(x.rbegin(), x.rend(), 9) - 1));

  value = {-9, NAN}, at = {7, 7};
  locate(x, value, at);
  EXPECT_THAT(at, ElementsAre(-1, 7));
}

TEST_P(Reductions, CountOverTwoTo31Tasks) {
  LCD_SKIP_IF_SIMULATED();
  constexpr std::int64_t kRows = 50'000, kColumns = 44'000;
  const auto sum = parallel(
      [](Out<std::int64_t> out, Int rows, Int columns) {
        loop("i", 0, rows, [&](Int i) { loop("j", 0, columns, [&](Int j) { out[0] += i + 2 * j; }); });
      },
      inParallelForm());
  std::vector<std::int64_t> out(1);
  sum(out, kRows, kColumns);
  EXPECT_EQ(out[0], kRows * kColumns * (kRows - 1 + 2 * (kColumns - 1)) / 2);
}

TEST_P(Reductions, AnElementOutOfRangeIsAnErrorOnlyIfItIsReached) {
  const auto sum =
      parallel([](In<double> x,
                  Out<double> out) { loop("i", 0, x.size(), [&](Int i) { when(x[i] > 0, [&] { out[3] += x[i]; }); }); },
               onTarget());
  Doubles out(3);
  sum(Doubles{-1, -2}, out);
  EXPECT_THAT([&] { sum(Doubles{-1, 2}, out); }, throwsWith<InputError>("index 3 is out of range"));
}

TEST_P(Reductions, TheFormIsRefusedToALoopThatCarriesMore) {
  const auto filter = [](In<double> x, Out<double> y) {
    Var state = 0.0;
    loop("i", 0, x.size(), [&](Int i) { y[i] = state = 0.5 * state + x[i]; });
  };
  Doubles y(3);
  EXPECT_THAT([&] { parallel(filter, inParallelForm())(Doubles{2, 1, 1}, y); },
              throwsWith<InputError>("may depend on another iteration, so the function has no parallel form"));
  parallel(filter, onTarget())(Doubles{2, 1, 1}, y);
  EXPECT_THAT(y, ElementsAre(2, 2, 2));
}

struct Rows {
  /// `crowd` rows from row 5 on have `longest` entries.
  Rows(int rows, int usual, int longest, int crowd = 1) : offsets{0} {
    for (int i = 0; i < rows; ++i) {
      for (int k = 0; k < (i >= 5 && i < 5 + crowd ? longest : i % (2 * usual)); ++k)
        columns.push_back((i + 3 * k) % rows);
      offsets.push_back(static_cast<int>(columns.size()));
    }
  }
  Integers offsets, columns;
};

TEST_P(Reductions, RowsOfAnyLengthAreSharedAmongLanes) {
  const auto multiply = parallel(
      [](Indices Ap, Indices Ai, In<double> x, Out<double> y, Out<double> xy) {
        loop("i", 0, y.size(), [&](Int i) {
          y[i] = 1;
          loop("j", Ap[i], Ap[i + 1], [&](Int j) { y[i] += j * x[Ai[j]]; });
          xy[0] += x[i] * y[i];
        });
      },
      inParallelForm());
  for (Rows a : {Rows(700, 2, 0), Rows(700, 6, 2000), Rows(300, 70, 600), Rows(7, 1, 3000), Rows(700, 6, 520, 20)}) {
    const Doubles x = digits(a.offsets.size() - 1);
    Doubles y(x.size()), wanted(x.size(), 1), xy{0};
    for (std::size_t i = 0; i < x.size(); ++i)
      for (int j = a.offsets[i]; j < a.offsets[i + 1]; ++j) wanted[i] += j * x[a.columns[j]];
    multiply(a.offsets, a.columns, x, y, xy);
    EXPECT_EQ(y, wanted);
    EXPECT_EQ(xy[0], std::inner_product(x.begin(), x.end(), y.begin(), 0.0));
    if (device().facts().lanes > 1 && a.columns.size() > 32 * x.size())
      EXPECT_GT(multiply.plan(a.offsets, a.columns, x, y, xy).schedule().lanes_per_task, 1);

    a.columns.back() = 9999;
    a.columns[a.offsets[3] + 1] = -4;
    a.columns[a.offsets[3] + 2] = -5;
    if (x.size() > 7)
      EXPECT_THAT([&] { multiply(a.offsets, a.columns, x, y, xy); },
                  throwsWith<InputError>("index -4 is out of range"));
  }
}

TEST_P(Reductions, NestOverBlocksWarpsAndLanes) {
  static constexpr std::size_t kTeams = 3, kRows = 21, kColumns = 70;
  const auto norms = parallel(
      [](In<double> a, Out<double> rowSums, Out<double> teamMax, Out<double> total) {
        loop("team", 0, kTeams, [&](Int t) {
          Var largest = 0.0;
          loop("row", 0, kRows, [&](Int r) {
            Var sum = 0.0;
            loop("column", 0, kColumns, [&](Int c) { sum += abs(a[(t * kRows + r) * kColumns + c]); });
            rowSums[t * kRows + r] = sum;
            largest = max(largest, sum);
          });
          teamMax[t] = largest + rowSums[t * kRows];
          total[0] += largest;
        });
      },
      inParallelForm());
  const Doubles a = digits(kTeams * kRows * kColumns);
  Doubles sums(kTeams * kRows), most(kTeams), total{0}, wantedSums = sums, wantedMost = most;
  for (std::size_t k = 0; k < a.size(); ++k) wantedSums[k / kColumns] += std::abs(a[k]);
  for (std::size_t k = 0; k < sums.size(); ++k) wantedMost[k / kRows] = std::max(wantedMost[k / kRows], wantedSums[k]);
  const auto plan = norms.plan(a, sums, most, total);
  plan.run({}, a, sums, most, total);
  EXPECT_EQ(sums, wantedSums);
  for (std::size_t t = 0; t < kTeams; ++t) EXPECT_EQ(most[t], wantedMost[t] + wantedSums[t * kRows]);
  EXPECT_EQ(total[0], std::reduce(wantedMost.begin(), wantedMost.end()));
  EXPECT_EQ(plan.schedule().lanes_per_task, plan.schedule().threads_per_block);
}

TEST_P(Scans, GiveEachPrefixInPlaceOrNot) {
  const Integers x{8, -1, 2, 9, 10, 3, 4, 1, 6, 7};
  const auto scanned = [&](bool inclusive, Combine combine) {
    const auto scan = parallel(
        [&](In<std::int32_t> in, Out<std::int32_t> out) {
          inclusive ? inclusiveScan(in, out, combine) : exclusiveScan(in, out, combine);
        },
        inParallelForm());
    Integers y(x.size()), inPlace = x;
    scan(x, y);
    scan(inPlace, inPlace);
    EXPECT_EQ(inPlace, y);
    return y;
  };
  EXPECT_THAT(scanned(true, Combine::Plus), ElementsAre(8, 7, 9, 18, 28, 31, 35, 36, 42, 49));
  EXPECT_THAT(scanned(false, Combine::Plus), ElementsAre(0, 8, 7, 9, 18, 28, 31, 35, 36, 42));
  EXPECT_THAT(scanned(false, Combine::Min), ElementsAre(INT32_MAX, 8, -1, -1, -1, -1, -1, -1, -1, -1));
  EXPECT_THAT(scanned(true, Combine::Max), ElementsAre(8, 8, 8, 9, 10, 10, 10, 10, 10, 10));
  EXPECT_THAT(scanned(true, Combine::Product),
              ElementsAre(8, -8, -16, -144, -1440, -4320, -17280, -17280, -103680, -725760));
}

TEST_P(Scans, NeedAnOutputOfTheInputsSize) {
  const auto scan = parallel([](In<double> x, Out<double> y) { inclusiveScan(x, y); }, inParallelForm());
  Doubles y(2);
  EXPECT_THAT([&] { scan(Doubles(3), y); }, throwsWith<LoopFailure>("as long as its input, but has the size 2"));
}

TEST_P(Scans, AreFoundInARecurrenceAndRepeatTheirBits) {
  // Small blocks make a deep tree of tiles.
  Options options = inParallelForm();
  options.threads_per_block = 64;
  const auto scan = parallel([](Out<double> y) { loop("i", 1, y.size(), [&](Int i) { y[i] += y[i - 1]; }); }, options);
  const std::size_t n = test::sizeFor<std::size_t>(device(), 3'000'017, 70'001);
  Doubles y = digits(n), wanted(n);
  std::partial_sum(y.begin(), y.end(), wanted.begin());
  const auto plan = scan.plan(y);
  plan.run({}, y);
  EXPECT_TRUE(y == wanted);

  Doubles first = fractions(n), second = first;
  plan.run({}, first);
  plan.run({}, second);
  EXPECT_TRUE(first == second);
}

TEST_P(Scans, TakeTermsFromBranchesAndInnerLoops) {
  const auto offsetsOfKept = parallel(
      [](Indices Ap, Indices Ai, Out<std::int64_t> starts, Out<double> most) {
        Int kept = 0;
        loop("i", 0, Ap.size() - 1, [&](Int i) {
          starts[i] = kept;
          loop("j", Ap[i], Ap[i + 1], [&](Int j) { when(Ai[j] % 2 == 0, [&] { ++kept; }); });
          most[0] = max(most[0], Ap[i + 1] - Ap[i]);
        });
        starts[Ap.size() - 1] = kept;
      },
      inParallelForm());
  const Rows a(900, 3, 40);
  std::vector<std::int64_t> starts(a.offsets.size()), wanted;
  for (const int end : a.offsets)
    wanted.push_back(std::count_if(a.columns.begin(), a.columns.begin() + end, [](int j) { return j % 2 == 0; }));
  Doubles most{0};
  offsetsOfKept(a.offsets, a.columns, starts, most);
  EXPECT_EQ(starts, wanted);
  EXPECT_EQ(most[0], 40);
}

TEST_P(Scans, ASumThatDecidesItsOwnTermsStaysSerial) {
  const auto capped = parallel(
      [](In<double> x, Out<double> y) {
        Var sum = 0.0;
        loop("i", 0, x.size(), [&](Int i) {
          when(sum < 5, [&] { sum += x[i]; });
          y[i] = sum;
        });
      },
      onTarget());
  Doubles y(4);
  capped(Doubles{3, 3, 3, 3}, y);
  EXPECT_THAT(y, ElementsAre(3, 6, 6, 6));
  EXPECT_NE(capped.plan(Doubles(4), y).schedule().form, Form::Parallel);
}

LCD_TEST_ON_EVERY_TARGET(Reductions);
LCD_TEST_ON_EVERY_TARGET(Scans);

}  // namespace
}  // namespace lcd
