// Patterns that are all depth, or have one row that touches every other.

#include "e2e_tests/solver_examples.h"
#include "lcd/factorization.h"

namespace lcd::test::examples {
namespace {

class HardPatterns : public SolverTest {
 protected:
  static void checkChain(int n, const Options& options, Storage storage = Storage::Csr) {
    const Matrix lower = storage == Storage::Csr ? chain(n) : withStorage(chain(n), storage);
    EXPECT_TRUE(near(solved(TriangularSolver(lower, {}, options), Vector(n, 1)), oneUpTo(n), 0)) << n << " rows";
  }

  static void checkChainsAroundPowersOfTwo(int firstPower, int lastPower, const Options& options,
                                           Storage storage = Storage::Csr) {
    for (int k = firstPower; k <= lastPower; ++k)
      for (const int step : {-1, 0, 1}) checkChain((1 << k) + step, options, storage);
  }

  static void checkArrow(int n, const Options& options) {
    SCOPED_TRACE(std::to_string(n) + " rows");
    const Vector ones(n, 1);
    Vector b = ones;
    b.back() = 2 * n - 1;
    inEachStorage([&](Storage storage) {
      const Matrix a = withStorage(arrow(n), storage);
      const TriangularSolver solver(a, {}, options);
      // Stages scale the terms before they add them up.
      EXPECT_TRUE(near(solved(solver, b), ones, solver.plan().stages() ? 16 : 0));
      for (const Factorization kind : {Factorization::Ilu0, Factorization::Ic0})
        EXPECT_TRUE(near(diagonalOf(Factorizer(a, kind, options).factorize(a.values)), ones, 0));
    });
  }
};

TEST_P(HardPatterns, AChainOfAMillionRowsSolvesForwardAndBackward) {
  LCD_SKIP_IF_SIMULATED();
  constexpr int kRows = 1'000'000;
  Vector descending = oneUpTo(kRows);
  std::ranges::reverse(descending);
  inEachStorage([&](Storage storage) {
    checkChain(kRows, onTarget(), storage);
    const TriangularSolver upper(withStorage(transposed(chain(kRows)), storage), {Triangle::Upper}, onTarget());
    EXPECT_TRUE(near(solved(upper, Vector(kRows, 1)), descending, 0));
  });
}

TEST_P(HardPatterns, ShortChainsAroundPowersOfTwoSolveInEveryFormAndMode) {
  inEveryVariant([](const Options& options, Storage storage) {
    checkChainsAroundPowersOfTwo(1, sizeFor(device(), 12, 8), options, storage);
  });
}

TEST_P(HardPatterns, ChainsAroundPowersOfTwoUpToAMillionRows) {
  LCD_SKIP_IF_SIMULATED();
  checkChainsAroundPowersOfTwo(1, 20, onTarget());
}

TEST_P(HardPatterns, ChainsAroundPowersOfTwoUpToSixteenMillionRows) {
  LCD_SKIP_IF_SIMULATED();
  checkChainsAroundPowersOfTwo(21, 24, onTarget({.expected_runs = 1}));
}

TEST_P(HardPatterns, ADenseRowAndColumnInEveryFormAndMode) {
  inEveryFormAndMode([](const Options& options) {
    for (const int n : {33, sizeFor(device(), 513, 65), sizeFor(device(), 1025, 257)}) checkArrow(n, options);
  });
}

TEST_P(HardPatterns, ADenseRowAndColumnOfAHundredThousandEntries) {
  LCD_SKIP_IF_SIMULATED();
  checkArrow(100'000, onTarget());
}

TEST_P(HardPatterns, ADenseFirstRowAndColumnCostTheOthersOnlyASearch) {
  LCD_SKIP_IF_SIMULATED();
  constexpr int kRows = 100'000;
  std::vector<std::vector<std::pair<int, double>>> rows(kRows);
  for (int i = 0; i < kRows; ++i) rows.front().emplace_back(i, 1);
  for (int i = 1; i < kRows; ++i) rows[i] = {{0, 1}, {i, 2}};
  const Matrix a = fromEntries(kRows, rows);
  for (const Factorization kind : {Factorization::Ilu0, Factorization::Ic0})
    EXPECT_TRUE(near(diagonalOf(Factorizer(a, kind, onTarget()).factorize(a.values)), Vector(kRows, 1), 0));
}

LCD_TEST_ON_EVERY_TARGET(HardPatterns);

}  // namespace
}  // namespace lcd::test::examples
