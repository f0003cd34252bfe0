#include "e2e_tests/solver_examples.h"
#include "lcd/load_matrix.h"

namespace lcd::test::examples {
namespace {

using testing::ElementsAre;
using RightHandSides = SolverTest;

constexpr double kPadding = 99;

Vector laidOut(const std::vector<Vector>& columns, Layout layout) {
  Vector block(columns.front().size() * layout.row_stride + columns.size() * layout.column_stride, kPadding);
  for (std::size_t j = 0; j < columns.size(); ++j)
    for (std::size_t i = 0; i < columns[j].size(); ++i)
      block[i * layout.row_stride + j * layout.column_stride] = columns[j][i];
  return block;
}

TEST_P(RightHandSides, TheirNumberMayChangeOnOneAnalysis) {
  inEveryVariant([](const Options& options, Storage storage) {
    const TriangularSolver solver(withStorage(baseLower(), storage), {}, options);
    for (const std::size_t columns : {1, 32, 33, 1}) {
      const Layout layout = Layout::columnMajor(3);
      DeviceArray block(device(), laidOut(std::vector(columns, kBaseB), layout));
      solver.solve({}, columns, block, layout, block, layout);
      EXPECT_EQ(block.toHost(), laidOut(std::vector(columns, kBaseX), layout));
    }
  });
}

TEST_P(RightHandSides, ColumnsSideBySideGiveTheBitsOfSingleSolves) {
  const Matrix a = loadMatrix(sizeFor(device(), "gen:shuffled-7pt-40", "gen:shuffled-7pt-6"));
  const auto columnsOf = [&](std::size_t count, double first) {
    std::vector<Vector> columns;
    while (columns.size() < count) columns.push_back(times(first++, oneUpTo(a.rows)));
    return columns;
  };
  for (const int expected : {1, 1000}) {
    const TriangularSolver solver(
        a, {},
        onTarget(
            {.dependence_protocol = DependenceProtocol::Value, .form = Form::Direct, .expected_columns = expected}));
    // Columns that one run leaves idle must be ready for the next.
    for (double first = 1; const std::size_t count : {2, 8, 3, 8, 5, 35}) {
      const Layout bLayout = Layout::rowMajor(count + 1);
      const Layout xLayout = count % 2 ? bLayout : Layout::columnMajor(a.rows);
      std::vector<Vector> columns = columnsOf(count, first *= 3);
      DeviceArray b(device(), laidOut(columns, bLayout));
      DeviceArray apart(device(), Vector(laidOut(columns, xLayout).size(), kPadding));
      DeviceArray<double>& x = count % 2 ? b : apart;
      solver.solve({}, count, b, bLayout, x, xLayout);
      for (Vector& column : columns) column = solved(solver, column);
      EXPECT_EQ(x.toHost(), laidOut(columns, xLayout)) << count << " columns";
    }
  }
}

TEST_P(RightHandSides, NoneAtAllWriteNothing) {
  const TriangularSolver solver(baseLower(), {}, onTarget());
  Vector x(3, kPadding);
  solver.solve({}, 0, {}, Layout::columnMajor(3), x, Layout::columnMajor(3));
  EXPECT_EQ(x, Vector(3, kPadding));
}

TEST_P(RightHandSides, AStridedVectorLeavesTheGapsAlone) {
  const TriangularSolver solver(baseLower(), {}, onTarget());
  const DeviceArray b(device(), Vector{2, 99, 9, 99, 23});
  DeviceArray x(device(), Vector(7, 99));
  solver.solve({}, 1, b, Layout::rowMajor(2), x, Layout::rowMajor(3));
  EXPECT_THAT(x.toHost(), ElementsAre(1, 99, 99, 2, 99, 99, 3));
}

TEST_P(RightHandSides, EveryMixOfLayoutsAndMemoriesGivesTheSameColumns) {
  const std::vector<Vector> bColumns{kBaseB, {6, -1, 27}};
  const std::vector<Vector> xColumns{kBaseX, {3, -1, 2}};
  const std::vector layouts{Layout::columnMajor(3), Layout::columnMajor(5), Layout::rowMajor(2), Layout::rowMajor(4)};
  const auto check = [&](const TriangularSolver<>& solver, Layout bLayout, Layout xLayout) {
    const Vector hostB = laidOut(bColumns, bLayout);
    const DeviceArray deviceB(device(), hostB);
    const Vector expected = laidOut(xColumns, xLayout);
    for (const ArrayView<const double> b : {ArrayView<const double>(hostB), ArrayView<const double>(deviceB)}) {
      Vector hostX(expected.size(), kPadding);
      DeviceArray deviceX(device(), hostX);
      solver.solve({}, 2, b, bLayout, hostX, xLayout);
      solver.solve({}, 2, b, bLayout, deviceX, xLayout);
      EXPECT_EQ(hostX, expected);
      EXPECT_EQ(deviceX.toHost(), expected);
    }
    Vector host = laidOut(bColumns, xLayout);
    DeviceArray inPlace(device(), host);
    solver.solve({}, 2, host, xLayout, host, xLayout);
    solver.solve({}, 2, inPlace, xLayout, inPlace, xLayout);
    EXPECT_EQ(host, expected);
    EXPECT_EQ(inPlace.toHost(), expected);
  };
  inEachStorage([&](Storage storage) {
    const TriangularSolver solver(withStorage(baseLower(), storage), {}, onTarget());
    for (const Layout bLayout : layouts)
      for (const Layout xLayout : layouts) check(solver, bLayout, xLayout);
  });
}

TEST_P(RightHandSides, BlocksThatOverlapOrDoNotFitAreRefused) {
  const TriangularSolver solver(baseLower(), {}, onTarget());
  Vector block(9, 1);
  Vector other(9, 1);
  const auto solving = [&](std::span<const double> b, Layout bLayout, std::span<double> x, Layout xLayout) {
    return [=] { solver.solve({}, 2, b, bLayout, x, xLayout); };
  };
  const Layout columns = Layout::columnMajor(3);
  EXPECT_THAT(solving(block, columns, std::span(block).subspan(3), columns), throwsWith<InputError>("overlap in part"));
  EXPECT_THAT(solving(block, columns, block, Layout::rowMajor(2)), throwsWith<InputError>("overlap in part"));
  EXPECT_THAT(solving(block, columns, other, Layout::columnMajor(2)), throwsWith<InputError>("elements of x overlap"));
  EXPECT_THAT(solving(block, Layout::rowMajor(4), other, columns), throwsWith<InputError>("b has 9 elements: too few"));
  EXPECT_THAT(solving(block, columns, other, Layout::rowMajor(std::size_t{1} << 63)),
              throwsWith<InputError>("x has 9 elements: too few"));
  EXPECT_EQ(other, Vector(9, 1));
}

LCD_TEST_ON_EVERY_TARGET(RightHandSides);

}  // namespace
}  // namespace lcd::test::examples
