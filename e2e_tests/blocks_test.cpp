#include "e2e_tests/solver_examples.h"
#include "lcd/block_solvers.h"
#include "lcd/load_matrix.h"

namespace lcd::test::examples {
namespace {

using Blocks = SolverTest;
using Complex = std::complex<double>;

/// Full blocks on a grid. With `needsPivoting`, a diagonal block is heavy on its other diagonal and zero on its main
/// one.
Matrix gridOfBlocks(int size, bool needsPivoting) {
  BlockMatrix<> a{leadingSubmatrix(loadMatrix("gen:5pt-3"), 7), {size}};
  a.blocks.values.clear();
  for (int row = 0; row < a.blocks.rows; ++row)
    for (const int col : patternOf(a.blocks).segment(row))
      for (int r = 0; r < size; ++r)
        for (int c = 0; c < size; ++c) {
          const bool heavy = row == col && c == (needsPivoting ? size - 1 - r : r);
          const bool zero = row == col && r == c && !heavy;
          a.blocks.values.push_back(heavy ? 6.0 * size : zero ? 0 : std::sin(1.0 + a.blocks.values.size()));
        }
  return withoutBlocks(a);
}

/// The entries whose block (row, column) passes `keep`.
template <class T>
SparseMatrix<T> partOf(SparseMatrix<T> a, int size, const auto& keep) {
  for (int row = 0; row < a.rows; ++row)
    for (int p = a.offsets[row]; p < a.offsets[row + 1]; ++p)
      if (!keep(row / size, a.indices[p] / size)) a.values[p] = 0;
  return a;
}

Vector reversedInBlocks(Vector v, int size) {
  for (auto first = v.begin(); first != v.end(); first += size) std::reverse(first, first + size);
  return v;
}

TEST_P(Blocks, Ilu0IsThatOfTheScalarsInEitherLayout) {
  for (const BlockShape shape : {BlockShape{2}, {3, BlockLayout::ColumnMajor}, {5}, {sizeFor(device(), 9, 2)}}) {
    const Matrix a = gridOfBlocks(shape.size, false);
    Vector expected = oneUpTo(a.rows);
    Preconditioner(a, Factorization::Ilu0, {.expected_runs = 1, .device = Target::Cpu}).apply(expected, expected);
    BlockMatrix<> blocks = withBlocks(a, shape);
    const Preconditioner ilu(blocks, Factorization::Ilu0, onTarget());
    Vector x = oneUpTo(a.rows);
    ilu.apply(x, x);
    EXPECT_TRUE(near(x, expected, 64));
    ilu.update({}, times(2, blocks.blocks.values));
    const Vector b = oneUpTo(a.rows);
    ilu.apply(b, x);
    EXPECT_TRUE(near(x, times(0.5, expected), 64));
  }
}

TEST_P(Blocks, DiluIsIlu0OnAFivePointGridAndBothPivotInsideABlock) {
  const Matrix a = gridOfBlocks(2, true);
  const Vector b = oneUpTo(a.rows);
  EXPECT_THAT([&] { Preconditioner(a, Factorization::Ilu0, onTarget()); },
              throwsWith<LoopFailure>("zero pivot at row 0"));

  // Swapping the two rows of each block row makes the scalar factorization possible.
  BlockMatrix<> swapped = withBlocks(a, {2, BlockLayout::ColumnMajor});
  swapped.blocks.values = reversedInBlocks(swapped.blocks.values, 2);
  Vector expected = reversedInBlocks(b, 2);
  Preconditioner(withoutBlocks(swapped), Factorization::Ilu0, onTarget()).apply(expected, expected);
  for (const Factorization kind : {Factorization::Ilu0, Factorization::Dilu}) {
    Vector x(a.rows, kNan);
    Preconditioner(withBlocks(a, {2}), kind, onTarget()).apply(b, x);
    EXPECT_TRUE(near(x, expected, 64));
  }
}

TEST_P(Blocks, PivotingCopesWithAnyOrderOfRows) {
  // The second size is too large for registers.
  for (const int size : {5, 8}) {
    const Matrix a = partOf(gridOfBlocks(size, true), size, std::equal_to());
    Vector x = multiply(a, oneUpTo(a.rows));
    Preconditioner(withBlocks(a, {size}), Factorization::Ilu0, onTarget({.expected_runs = 1})).apply(x, x);
    EXPECT_TRUE(near(x, oneUpTo(a.rows), 64));
  }
}

TEST_P(Blocks, ATriangularSolveTakesWholeBlocks) {
  auto a = withTypes<Complex>(gridOfBlocks(2, true));
  for (std::size_t p = 0; p < a.values.size(); ++p) a.values[p] *= std::polar(1.0, 0.3 * p);
  const std::vector<Complex> x = oneUpTo<Complex>(a.rows);
  const auto lower = partOf(a, 2, std::greater_equal());
  const auto check = [&](TriangularSystem system, const SparseMatrix<Complex>& solvedWith,
                         const std::vector<Complex>& extra) {
    std::vector<Complex> b = multiply(solvedWith, x);
    for (std::size_t i = 0; i < extra.size(); ++i) b[i] += extra[i];
    BlockTriangularSolver(withBlocks(a, {2}), system, onTarget()).solve(b, b);
    EXPECT_TRUE(near(b, x, 1024));
  };
  check({}, lower, {});
  check({.operation = Operation::ConjugateTranspose}, conjugateTransposed(lower), {});
  check({Triangle::Upper, Diagonal::Unit}, partOf(a, 2, std::less()), x);
}

TEST_P(Blocks, ASweepSolvesEachBlockRowAtOnce) {
  for (const int size : {1, 2}) {
    const Matrix a = gridOfBlocks(size, true);
    const Vector start(a.rows, 1);
    const Vector expected = oneUpTo(a.rows);
    Vector b = multiply(partOf(a, size, std::greater_equal()), expected);
    const Vector rest = multiply(partOf(a, size, std::less()), start);
    for (int i = 0; i < a.rows; ++i) b[i] += rest[i];
    Vector x = start;
    BlockGaussSeidel(withBlocks(a, {size}), {}, onTarget()).sweep(b, x);
    EXPECT_TRUE(near(x, expected, 64));
  }
}

TEST_P(Blocks, TheOptionsThatDescribeALoopAreTheSolversOwn) {
  const Options ofAnotherLoop =
      onTarget({.thread_map = "other", .function_props = {monotonically_increasing("rowptr")}});
  EXPECT_NO_THROW(BlockGaussSeidel(withBlocks(gridOfBlocks(2, true), {2}), {}, ofAnotherLoop));
}

TEST_P(Blocks, FaultsNameTheirCause) {
  const BlockMatrix<> singular = withBlocks(fromRows({{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 2}, {0, 0, 2, 4}}), {2});
  EXPECT_THAT([&] { Preconditioner(singular, Factorization::Ilu0, onTarget()); },
              throwsWith<LoopFailure>("singular pivot block at block row 1"));
  EXPECT_THAT([&] { Preconditioner(singular, Factorization::Ic0, onTarget()); }, throwsWith<InputError>("no blocks"));
  EXPECT_THAT([&] { BlockGaussSeidel(BlockMatrix<>{singular.blocks, {3}}, {}, onTarget()); },
              throwsWith<InputError>("8 values for 2 blocks of 3 by 3"));
  EXPECT_THAT([] { return withBlocks(baseLower<double, int>(), {2}); }, throwsWith<InputError>("does not divide"));
}

LCD_TEST_ON_EVERY_TARGET(Blocks);

}  // namespace
}  // namespace lcd::test::examples
