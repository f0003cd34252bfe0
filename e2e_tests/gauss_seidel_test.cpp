#include "lcd/gauss_seidel.h"

#include "e2e_tests/solver_examples.h"

namespace lcd::test::examples {
namespace {

using Sweeps = SolverTest;

const Vector kStart{1, 0, -1, 2};

template <class T, class I>
std::vector<T> swept(const GaussSeidel<T, I>& sweeper, const std::vector<T>& b, std::vector<T> x) {
  sweeper.sweep(b, x);
  return x;
}

TEST_P(Sweeps, GoForwardBackwardOrBoth) {
  inEveryFormAndMode([](const Options& options) {
    for (const Matrix& a : {unsymmetric(), scrambled(unsymmetric())}) {
      const auto after = [&](Sweep sweep) { return swept(GaussSeidel(a, {sweep}, options), kUnsymmetricB, kStart); };
      EXPECT_TRUE(near(after(Sweep::Forward), {1.5, 2, 1, 0.9}));
      EXPECT_TRUE(near(after(Sweep::Backward), {0.95, 0.85, 1.25, 1}));
      EXPECT_TRUE(near(after(Sweep::Symmetric), {1.2, 0.8, 1, 0.9}));
    }
  });
}

TEST_P(Sweeps, OverRelaxationBlendsEachRowBeforeTheNextReadsIt) {
  inEveryFormAndMode([](const Options& options) {
    const auto after = [&](Sweep sweep) {
      return swept(GaussSeidel(unsymmetric(), {sweep, 1.5}, options), kUnsymmetricB, kStart);
    };
    EXPECT_TRUE(near(after(Sweep::Forward), {7. / 4, 57. / 20, 299. / 160, 11. / 40}));
    EXPECT_TRUE(near(after(Sweep::Symmetric), {19103. / 12800, 429. / 3200, 139. / 320, 91. / 80}));
  });
}

TEST_P(Sweeps, RepeatedOnDeviceArraysTheyConvergeInEveryType) {
  inEveryType([]<class T, class I>() {
    const GaussSeidel sweeper(unsymmetric<T, I>(), {.omega = 0.9}, onTarget());
    const DeviceArray b(device(), std::vector<T>{12, 10, 3, 6});
    DeviceArray x(device(), std::vector<T>(4));
    for (int sweep = 0; sweep < 200; ++sweep) sweeper.sweep(b, x);
    EXPECT_TRUE(near(x.toHost(), std::vector<T>(4, 1)));
  });
}

TEST_P(Sweeps, UpdateChangesTheValuesAndCanBringAZeroPivot) {
  inEveryFormAndMode([](const Options& options) {
    Matrix a = unsymmetric();
    const GaussSeidel sweeper(a, {}, options);
    const Vector doubled = times(2, a.values);
    for (const double zero : {0.0, -0.0}) {
      a.values[5] = zero;
      sweeper.update({}, a.values);
      EXPECT_THAT([&] { swept(sweeper, kUnsymmetricB, kStart); }, throwsWith<LoopFailure>("zero pivot at row 1"));
    }
    sweeper.update({}, doubled);
    EXPECT_TRUE(near(swept(sweeper, times(2, kUnsymmetricB), kStart), {1.5, 2, 1, 0.9}));
  });
}

/// Copies of a 3 by 3 tile whose first row reads the last, which reads no other.
void checkOldValuesAreReadFirst(int tiles, bool spread, const Options& options) {
  const int n = 3 * tiles;
  std::vector<std::vector<std::pair<int, double>>> rows(n);
  Vector start(n), expected(n, 2), mirroredStart(n), mirroredExpected(n, 2);
  for (int i = 0; i < n; ++i) rows[i] = {{i, 2}};
  for (int tile = 0; tile < tiles; ++tile) {
    const int first = spread ? tile : 3 * tile;
    const int last = first + (spread ? 2 * tiles : 2);
    rows[first].emplace_back(last, 1);
    start[last] = mirroredStart[first] = 10;
    expected[first] = mirroredExpected[last] = -3;
  }
  const Matrix a = fromEntries(n, rows);
  const Vector b(n, 4);
  EXPECT_TRUE(near(swept(GaussSeidel(a, {Sweep::Forward}, options), b, start), expected, 0));
  EXPECT_TRUE(
      near(swept(GaussSeidel(transposed(a), {Sweep::Backward}, options), b, mirroredStart), mirroredExpected, 0));
}

TEST_P(Sweeps, ARowReadsTheOldValueOfALaterRowThatDoesNotWaitForIt) {
  inEveryFormAndMode([](const Options& options) {
    checkOldValuesAreReadFirst(1, false, options);
    checkOldValuesAreReadFirst(sizeFor(device(), 100'000, 500), false, options);
    checkOldValuesAreReadFirst(sizeFor(device(), 100'000, 500), true, options);
  });
}

TEST_P(Sweeps, HaloColumnsAreReadAndNeverWritten) {
  const Matrix a = fromRows({{4, -1, -2}, {-1, 4, -1}});
  inEveryFormAndMode([&](const Options& options) {
    const GaussSeidel forward(a, {}, options);
    EXPECT_EQ(swept(forward, {2, 8}, {0, 0, 5}), (Vector{3, 4, 5}));
    EXPECT_EQ(swept(GaussSeidel(a, {Sweep::Backward}, options), {2, 8}, {0, 0, 5}), (Vector{61. / 16, 13. / 4, 5}));
    EXPECT_THAT([&] { swept(forward, {2, 8}, {0, 0}); }, throwsWith<InputError>("x has 2 elements"));
  });
}

TEST_P(Sweeps, WhatCannotBeSweptIsRefused) {
  const auto refusal = [](const Matrix& a, double omega = 1) {
    return [=] { GaussSeidel(a, {.omega = omega}, onTarget()); };
  };
  EXPECT_THAT(refusal(fromRows({{2, 1}, {1, 0}})), throwsWith<InputError>("row 1 (counting from 0) has no diagonal"));
  EXPECT_THAT(refusal({3, 2, Storage::Csr, {0, 1, 2, 3}, {0, 1, 0}, {1, 1, 1}}),
              throwsWith<InputError>("as many columns as rows, and this matrix is 3 by 2"));
  EXPECT_THAT(refusal(withStorage(unsymmetric(), Storage::Csc)), throwsWith<InputError>("needs CSR"));
  for (const double omega : {0.0, 2.0, kNan})
    EXPECT_THAT(refusal(unsymmetric(), omega), throwsWith<InputError>("omega"));
}

LCD_TEST_ON_EVERY_TARGET(Sweeps);

}  // namespace
}  // namespace lcd::test::examples
