#include <bit>

#include "e2e_tests/solver_examples.h"

namespace lcd::test::examples {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsNan;
using Complex = std::complex<double>;
using TriangularSolve = SolverTest;

constexpr TriangularSystem kUpper{.triangle = Triangle::Upper};
constexpr TriangularSystem kUnit{.diagonal = Diagonal::Unit};
constexpr TriangularSystem kTransposed{.operation = Operation::Transpose};

TEST_P(TriangularSolve, NanAndInfinityPropagateAndLeaveNoTrace) {
  const Vector nans{kNan, std::numeric_limits<double>::signaling_NaN(), std::bit_cast<double>(~std::uint64_t{0})};
  inEveryVariant([&](const Options& options, Storage storage) {
    const Matrix lower = withStorage(baseLower(), storage);
    const TriangularSolver solver(lower, {}, options);
    for (const double nan : nans) {
      EXPECT_THAT(solved(solver, {2, nan, 23}), ElementsAre(1, IsNan(), IsNan()));
      EXPECT_EQ(solved(solver, kBaseB), kBaseX);
      for (const auto& rowOne : {Vector{nan, 4, 0}, Vector{1, nan, 0}}) {
        solver.update({}, withStorage(fromRows({{2, 0, 0}, rowOne, {3, -2, 8}}), storage).values);
        EXPECT_THAT(solved(solver, kBaseB), ElementsAre(1, IsNan(), IsNan()));
      }
      solver.update({}, lower.values);
      Vector x(3, nan);
      solver.solve(kBaseB, x);
      EXPECT_EQ(x, kBaseX);
    }
    EXPECT_THAT(solved(solver, {kInf, 9, 23}), ElementsAre(kInf, -kInf, -kInf));
    EXPECT_EQ(solved(solver, kBaseB), kBaseX);
  });
}

TEST_P(TriangularSolve, UpdateChangesTheValuesOfPlainAndTransposedSolves) {
  inEveryVariant([](const Options& options, Storage storage) {
    Matrix lower = withStorage(baseLower(), storage);
    const TriangularSolver plain(lower, {}, options);
    const TriangularSolver transposed(lower, kTransposed, options);
    lower.values = withStorage(fromRows({{4, 0, 0}, {2, 8, 0}, {1, 3, 2}}), storage).values;
    EXPECT_EQ(solved(plain, kBaseB), kBaseX) << "the caller's array reached the solver without an update";
    EXPECT_EQ(solved(transposed, {13, 2, 24}), kBaseX);

    const DeviceArray onDevice(device(), lower.values);
    plain.update({}, lower.values);
    transposed.update({}, onDevice);
    EXPECT_THAT(solved(plain, kBaseB), ElementsAre(0.5, 1, 9.75));
    EXPECT_EQ(solved(transposed, {11, 25, 6}), kBaseX);
  });
}

TEST_P(TriangularSolve, UnsortedSegmentsAndDuplicatesNeedNoPreparation) {
  const Matrix unsorted = fromEntries(3, {{{0, 2}}, {{0, 1}, {1, 4}}, {{2, 8}, {0, 3}, {1, -2}}});
  const Matrix duplicated = fromEntries(3, {{{0, 2}}, {{1, 1}, {0, 1}, {1, 3}}, {{0, 5}, {1, -2}, {0, -2}, {2, 8}}});
  inEveryVariant([&](const Options& options, Storage storage) {
    for (const Matrix& original : {withStorage(unsorted, storage), withStorage(duplicated, storage),
                                   scrambled(withStorage(baseLower(), storage))}) {
      DeviceArray offsets(device(), original.offsets);
      DeviceArray indices(device(), original.indices);
      DeviceArray values(device(), original.values);
      const MatrixView<> onDevice(3, 3, storage, offsets, indices, values);
      EXPECT_EQ(solved(TriangularSolver(onDevice, {}, options), kBaseB), kBaseX);
      EXPECT_EQ(indices.toHost(), original.indices);
      EXPECT_EQ(values.toHost(), original.values);
    }
  });
}

TEST_P(TriangularSolve, AUnitDiagonalIgnoresWhatIsStoredThere) {
  const auto withDiagonal = [](double d) {
    return fromEntries(3, {{{0, d}}, {{0, 1}, {1, d}}, {{0, 3}, {1, -2}, {2, d}}});
  };
  inEveryVariant([&](const Options& options, Storage storage) {
    for (const Matrix& csr :
         {baseLower(), strictTriangleOf(baseLower(), Triangle::Lower), withDiagonal(0), withDiagonal(kNan)}) {
      const Matrix a = withStorage(csr, storage);
      const TriangularSolver transposed(a, {Triangle::Lower, Diagonal::Unit, Operation::Transpose}, options);
      EXPECT_THAT(solved(TriangularSolver(a, kUnit, options), kBaseB), ElementsAre(2, 7, 31));
      EXPECT_THAT(solved(transposed, kBaseB), ElementsAre(-122, 55, 23));
    }
    const Matrix noEntries{3, 3, storage, {0, 0, 0, 0}};
    EXPECT_EQ(solved(TriangularSolver(noEntries, kUnit, options), kBaseB), kBaseB);
  });
}

TEST_P(TriangularSolve, PlainTransposedAndConjugateSolvesAlternateOnOneMatrix) {
  inEveryVariant([](const Options& options, Storage storage) {
    const auto c = withStorage(fromRows<Complex>({{{1, 1}, 0}, {{0, 2}, {1, -1}}}), storage);
    const std::vector<Complex> b{2, {0, 4}};
    const TriangularSolver plain(c, {}, options);
    const TriangularSolver transposed(c, kTransposed, options);
    const TriangularSolver conjugate(c, {.operation = Operation::ConjugateTranspose}, options);
    for (int round = 0; round < 2; ++round) {
      EXPECT_TRUE(near(solved(plain, b), {{1, -1}, -2}));
      EXPECT_TRUE(near(solved(transposed, b), {{5, -1}, {-2, 2}}));
      EXPECT_TRUE(near(solved(conjugate, b), {{-3, 1}, {2, 2}}));
    }
  });
}

TEST_P(TriangularSolve, TheOtherTriangleIsNeverRead) {
  inEveryVariant([](const Options& options, Storage storage) {
    for (const double other : {7.0, kNan}) {
      const Matrix lower = withStorage(fromRows({{2, other, other}, {1, 4, other}, {3, -2, 8}}), storage);
      const Matrix upper = withStorage(fromRows({{2, 7, 7}, {other, 4, 7}, {other, other, 8}}), storage);
      EXPECT_EQ(solved(TriangularSolver(lower, {}, options), kBaseB), kBaseX);
      EXPECT_THAT(solved(TriangularSolver(upper, kUpper, options), kBaseB), ElementsAre(43. / 64, -89. / 32, 23. / 8));
    }
  });
}

TEST_P(TriangularSolve, AZeroPivotNamesItsRowAndTheSolverStaysUsable) {
  inEveryVariant([](const Options& options, Storage storage) {
    const auto withPivots = [&](double second, double third) {
      return withStorage(fromEntries(3, {{{0, 2}}, {{0, 1}, {1, second}}, {{0, 3}, {1, -2}, {2, third}}}), storage);
    };
    const TriangularSolver solver(withPivots(0, 0), {}, options);
    EXPECT_THAT([&] { solved(solver, kBaseB); }, throwsWith<LoopFailure>("zero pivot at row 1"));
    solver.update({}, withPivots(4, 8).values);
    EXPECT_EQ(solved(solver, kBaseB), kBaseX);

    solver.update({}, withPivots(-0.0, 8).values);
    DeviceArray x(device(), kBaseB);
    solver.solve(x, x);
    EXPECT_THAT([&] { solver.plan().wait(); }, throwsWith<LoopFailure>("zero pivot at row 1"));
  });
}

TEST_P(TriangularSolve, ABadPatternIsRefusedWithItsRow) {
  const auto refusal = [](const auto& a, TriangularSystem system = {}) {
    return [=] { TriangularSolver(a, system, onTarget()); };
  };
  inEachStorage([&](Storage storage) {
    EXPECT_THAT(refusal(withStorage(fromRows({{2, 0, 0}, {1, 0, 0}, {3, -2, 0}}), storage)),
                throwsWith<InputError>("row 1 (counting from 0) has no diagonal"));
    EXPECT_THAT(refusal(Matrix{3, 3, storage, {0, 0, 0, 0}}),
                throwsWith<InputError>("row 0 (counting from 0) has no diagonal"));
  });
  EXPECT_THAT(refusal(fromRows({{1, 0, 0}, {0, 1, 0}})), throwsWith<InputError>("square"));
  EXPECT_THAT(refusal(fromEntries(2, {{{0, 1}}, {{-1, 1}, {1, 1}}}), kUpper),
              throwsWith<InputError>("row 1 (counting from 0) has the index -1"));

  auto wide = baseLower<double, std::int64_t>();
  wide.indices[4] += std::int64_t{1} << 32;
  EXPECT_THAT(refusal(wide), throwsWith<InputError>("row 2 (counting from 0) has the index 4294967297"));
}

TEST_P(TriangularSolve, AnEmptyMatrixMayHaveNullArrays) {
  inEveryVariant([](const Options& options, Storage storage) {
    const TriangularSolver solver(MatrixView<>(0, 0, storage, {}, {}, {}), {}, options);
    solver.solve({}, {});
    solver.update({}, {});
    EXPECT_FALSE(solver.plan().status());
  });
}

TEST_P(TriangularSolve, WorksInEveryValueTypeAndIndexWidth) {
  inEveryType([]<class T, class I>() {
    inEachStorage([](Storage storage) {
      for (const Form form : {Form::Direct, Form::Packed}) {
        const TriangularSolver solver(withStorage(baseLower<T, I>(), storage), {}, onTarget({.form = form}));
        EXPECT_TRUE(near(solved(solver, {2, 9, 23}), {1, 2, 3}));
      }
    });
  });
}

TEST_P(TriangularSolve, AComplexPivotMayHaveNoUsableReciprocal) {
  constexpr double kTiny = 0x1p-1060;
  constexpr double kHuge = 0x1p1022;
  const auto a = fromRows<Complex>({{{kTiny, kTiny}, 0, 0}, {0, {kHuge, kHuge}, 0}, {1, 1, {0, 2}}});
  for (const Options& options : {onTarget({.form = Form::Packed}), onTarget({.expected_runs = 1})})
    EXPECT_TRUE(near(solved(TriangularSolver(a, {}, options), {2 * kTiny, kHuge / 3, {0, 1}}),
                     {{1, -1}, {1.0 / 6, -1.0 / 6}, {13.0 / 12, 7.0 / 12}}, 2));
}

TEST_P(TriangularSolve, RunsInPlaceButRefusesPartialOverlapAndWrongSizes) {
  inEveryVariant([](const Options& options, Storage storage) {
    const TriangularSolver solver(withStorage(baseLower(), storage), {}, options);
    Vector host = kBaseB;
    solver.solve(host, host);
    EXPECT_EQ(host, kBaseX);
    DeviceArray x(device(), kBaseB);
    solver.solve(x, x);
    EXPECT_EQ(x.toHost(), kBaseX);

    Vector four(4);
    EXPECT_THAT([&] { solver.solve(std::span(four).first(3), std::span(four).last(3)); },
                throwsWith<InputError>("overlap"));
    EXPECT_THAT([&] { solver.solve(kBaseB, four); }, throwsWith<InputError>("x has 4 elements"));
  });
}

TEST_P(TriangularSolve, TheCscSolveScattersAndItsUpdatesAreAReduction) {
  const TriangularSolver solver(withStorage(baseLower(), Storage::Csc), {}, onTarget());
  EXPECT_THAT(solver.plan().explain(), HasSubstr("reduction"));
}

TEST_P(TriangularSolve, RepeatsBitForBitWhereTheOrderOfASumMatters) {
  constexpr int kRows = 1025;
  std::vector<std::vector<std::pair<int, double>>> rows(kRows);
  for (int i = 0; i < kRows - 1; ++i) rows.back().emplace_back(i, std::array{1e16, 1., -1e16, 1.}[i % 4]);
  for (int i = 0; i < kRows; ++i) rows[i].emplace_back(i, 1);
  const Vector b(kRows, 1);

  const auto check = [&](const Options& options, Storage storage) {
    const Matrix a = withStorage(fromEntries(kRows, rows), storage);
    const TriangularSolver solver(a, {}, options);
    const Vector first = solved(solver, b);
    ASSERT_LE(backwardError(a, first, b), 1e-12);
    for (int run = 0; run < sizeFor(device(), 100, 3); ++run) ASSERT_EQ(solved(solver, b).back(), first.back());
    for (int analysis = 0; analysis < sizeFor(device(), 100, 1); ++analysis)
      ASSERT_EQ(solved(TriangularSolver(a, {}, options), b).back(), first.back());
  };
  inEveryVariant(check);
  inEachStorage([&](Storage storage) { check(onTarget(), storage); });
}

LCD_TEST_ON_EVERY_TARGET(TriangularSolve);

}  // namespace
}  // namespace lcd::test::examples
