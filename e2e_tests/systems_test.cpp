#include "e2e_tests/solver_examples.h"
#include "lcd/direct_solver.h"
#include "lcd/linear_solver.h"
#include "lcd/load_matrix.h"
#include "lcd/parallel.h"
#include "test_support/adjusted_scheduler.h"
#include "test_support/test_data.h"
#ifdef LCD_WITH_GPL
#include "lcd/suitesparse.h"
#endif

namespace lcd::test::examples {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Systems = SolverTest;
using enum PreconditionerChoice;

constexpr std::array kMethods{Method::Cg, Method::BiCgStab, Method::Gmres};

template <class T, class I>
double residualOf(const SparseMatrix<T, I>& a, const std::vector<T>& x, const std::vector<T>& b) {
  const std::vector<T> product = multiply(a, x);
  double squaredResidual = 0;
  double squaredB = 0;
  for (std::size_t i = 0; i < b.size(); ++i) {
    squaredResidual += std::norm(b[i] - product[i]);
    squaredB += std::norm(b[i]);
  }
  return std::sqrt(squaredResidual / squaredB);
}

/// Solves for an x of 1, 2, 3 and so on, from zero, and checks the residual that is reported.
template <class T, class I>
SolveResult solveCounting(const LinearSolver<T, I>& solver, const SparseMatrix<T, I>& a) {
  const std::vector<T> b = multiply(a, oneUpTo<T>(a.rows));
  std::vector<T> x(b.size());
  SolveResult result = solver.solve(b, x);
  EXPECT_NEAR(result.relative_residual, residualOf(a, x, b),
              8 * std::numeric_limits<decltype(std::abs(T{}))>::epsilon());
  EXPECT_EQ(std::ssize(result.history), result.iterations + 1);
  return result;
}

/// Positive definite, and IC0 breaks down at row 3.
Matrix hardForIc0() { return fromRows({{1, 1, 1, 0}, {1, 2, 0, 2}, {1, 0, 3, -2}, {0, 2, -2, 5}}); }

/// Positive definite, with so many entries that a GPU eliminates them level by level.
Matrix meshToSortByLevel(const Device& device) {
  return normalized(symmetrized(loadMatrix(sizeFor<const char*>(device, "gen:fem3-13", "gen:fem3-4"))));
}

TEST_P(Systems, EachMethodTakesAsManyStepsAsThereAreDistinctEigenvalues) {
  const Matrix a = fromRows({{2, 1, 0, 0, 0}, {1, 2, 0, 0, 0}, {0, 0, 3, 0, 0}, {0, 0, 0, 7, 0}, {0, 0, 0, 0, 1}});
  for (const Method method : kMethods) {
    const SolveResult result = solveCounting(LinearSolver(a, {method, None}, onTarget()), a);
    EXPECT_TRUE(result.converged()) << nameOf(method);
    EXPECT_EQ(result.iterations, 3) << nameOf(method);
  }
}

TEST_P(Systems, PreconditionersOrderingsAndBlocksAllCutTheIterations) {
  LCD_SKIP_IF_SIMULATED();
  const Matrix a = loadMatrix("gen:laplace-5pt-24");
  const auto iterationsOf = [&](const BlockMatrixView<>& matrix, const SolverSettings<>& settings) {
    const SolveResult result = solveCounting(LinearSolver(matrix, settings, onTarget({.expected_runs = 1})), a);
    EXPECT_LE(result.relative_residual, 1e-8);
    return result.iterations;
  };
  const std::int64_t plain = iterationsOf(a, {Method::Cg, None});
  const std::int64_t withIc0 = iterationsOf(a, {});
  EXPECT_LT(withIc0, plain / 2);
  EXPECT_EQ(iterationsOf(a, {Method::Cg, Jacobi}), plain) << "the diagonal is constant";
  EXPECT_EQ(iterationsOf(withStorage(a, Storage::Csc), {Method::Cg, Dilu}), withIc0) << "the same on this stencil";
  EXPECT_LT(iterationsOf(a, {.method = Method::Cg, .preconditioner = Ssor, .omega = 1.6}),
            iterationsOf(a, {Method::Cg, Ssor}));
  EXPECT_THAT(iterationsOf(a, {.ordering = Ordering::Multicolor}),
              testing::AllOf(testing::Gt(withIc0), testing::Lt(plain)));
  EXPECT_LE(iterationsOf(withBlocks(a, {3}), {}), withIc0);
  EXPECT_LT(iterationsOf(withBlocks(a, {3}), {.ordering = Ordering::ReverseCuthillMcKee}), plain / 2);
  EXPECT_LT(iterationsOf(withBlocks(a, {3}), {Method::Cg, Jacobi}), plain);
  EXPECT_GT(iterationsOf(a, {.method = Method::Gmres, .iteration = {.restart = 4}}), withIc0);
}

// The counts are SciPy 1.10's for b = A times ones, with the same preconditioner, which GMRES has on the right.
TEST_P(Systems, TakeAsManyIterationsAsAnotherImplementation) {
  LCD_SKIP_IF_SIMULATED();
  LCD_SKIP_WITHOUT_TEST_DATA("matrices");
  for (const auto& [name, method, preconditioner, count] : {std::tuple{"bodyy5", Method::Cg, Ic0, 37},
                                                            {"ex15", Method::Cg, Ssor, 140},
                                                            {"epb1", Method::BiCgStab, Ilu0, 82},
                                                            {"epb1", Method::Gmres, Ilu0, 166},
                                                            {"sherman3", Method::Gmres, Ilu0, 407},
                                                            {"memplus", Method::Gmres, Ilu0, 553}}) {
    const Matrix a = loadMatrix(testData(std::string("matrices/") + name + ".mtx.xz").string());
    const Vector b = multiply(a, Vector(a.rows, 1));
    Vector x(a.rows);
    const SolveResult result = LinearSolver(a, {method, preconditioner}, onTarget({.expected_runs = 1})).solve(b, x);
    EXPECT_LE(residualOf(a, x, b), 1e-8) << name;
    EXPECT_NEAR(result.iterations, count, count * (method == Method::Cg ? 0.05 : 0.2)) << name;
  }
}

TEST_P(Systems, WorkInOtherValueTypesAndIndexWidths) {
  LCD_SKIP_IF_SIMULATED();
  using Complex = std::complex<float>;
  auto a = loadMatrix<Complex, std::int64_t>("gen:5pt-6");
  for (std::size_t p = 0; p < a.values.size(); ++p) a.values[p] *= std::polar(1.F, 0.5F * std::sin(1.F * p));
  const auto hermitian = normalized(symmetrized(a));
  for (const Method method : kMethods) {
    const auto& matrix = method == Method::Cg ? hermitian : a;
    const SolveResult result = solveCounting(LinearSolver(matrix, {method, Jacobi}, onTarget()), matrix);
    EXPECT_LE(result.relative_residual, 1e-4) << nameOf(method);
    EXPECT_LT(result.iterations, 15) << nameOf(method);
  }
}

TEST_P(Systems, TheScaleOfBDoesNotMatterAndEdgesAreReported) {
  const LinearSolver solver(unsymmetric<double, int>(), {}, onTarget());
  for (const double scale : {1e-300, 1e300, 0.0}) {
    Vector x(4, scale == 0 ? 5 : 0);
    EXPECT_TRUE(solver.solve(times(scale, kUnsymmetricB), x).converged());
    EXPECT_TRUE(near(x, Vector(4, scale), 1e8));
  }
  Vector x(4, 1);
  EXPECT_EQ(solver.solve(kUnsymmetricB, x).iterations, 0) << "the guess is the solution";
  const Vector withNan{1, kNan, 1, 1};
  EXPECT_EQ(solver.solve(withNan, x).outcome, Outcome::Diverged);
  EXPECT_EQ(x, Vector(4, 1));
  x.pop_back();
  EXPECT_THAT([&] { solver.solve(kUnsymmetricB, x); }, throwsWith<InputError>("x has 3"));
  EXPECT_TRUE(LinearSolver(Matrix(), {}, onTarget()).solve({}, {}).converged());
}

TEST_P(Systems, AResultSaysWhyItDidNotConverge) {
  const auto outcomeOf = [](const Matrix& a, const SolverSettings<>& settings) {
    return solveCounting(LinearSolver(a, settings, onTarget()), a).outcome;
  };
  EXPECT_EQ(outcomeOf(hardForIc0(), {.iteration = {.max_iterations = 1}}), Outcome::OutOfIterations);
  EXPECT_EQ(outcomeOf(fromRows({{1, 0}, {0, -1}}), {Method::Cg, None}), Outcome::NotPositiveDefinite);
  const Matrix rotation = fromRows({{0, 1}, {-1, 0}});
  EXPECT_EQ(outcomeOf(rotation, {Method::BiCgStab, None}), Outcome::Breakdown);
  EXPECT_EQ(outcomeOf(rotation, {.method = Method::Gmres, .iteration = {.restart = 1}}), Outcome::Stagnated);
}

TEST_P(Systems, AutoMovesOnAndAnExplicitChoiceNamesTheRowAndTheCure) {
  SolveResult result = solveCounting(LinearSolver(hardForIc0(), {}, onTarget()), hardForIc0());
  EXPECT_TRUE(result.converged());
  EXPECT_EQ(result.preconditioner, Ssor);
  EXPECT_THAT(result.abandoned, ElementsAre(HasSubstr("cg with ic0: IC0 breaks down")));
  EXPECT_THAT([] { LinearSolver(hardForIc0(), {.preconditioner = Ic0}, onTarget()); },
              throwsWith<LoopFailure>("row 3 (counting from 0); use ssor"));

  const Matrix rotation = fromRows({{0, 1}, {-1, 0}});
  result = solveCounting(LinearSolver(rotation, {}, onTarget()), rotation);
  EXPECT_TRUE(result.converged());
  EXPECT_EQ(result.method, Method::Gmres);
  EXPECT_THAT([&] { LinearSolver(rotation, {.preconditioner = Ilu0}, onTarget()); },
              throwsWith<InputError>("row 0 (counting from 0) has no diagonal entry; store one, or use no"));
}

TEST_P(Systems, ThePreconditionerFollowsAnUpdateOrLagsOnPurpose) {
  // ILU0 of a full matrix is exact.
  const Matrix first = fromRows({{4, 1, 2}, {1, 5, 3}, {-2, 1, 6}});
  const Matrix second = fromRows({{1, 7, 2}, {3, 2, 1}, {2, 1, 9}});
  const LinearSolver solver(first, {Method::Gmres, Ilu0}, onTarget());
  solver.updateMatrixOnly({}, second.values);
  EXPECT_EQ(solveCounting(solver, second).iterations, 3);
  const DeviceArray values(device(), second.values);
  solver.update({}, values);
  EXPECT_EQ(solveCounting(solver, second).iterations, 1);
  const Vector zeros(9);
  EXPECT_THAT([&] { solver.update({}, zeros); }, throwsWith<LoopFailure>("zero pivot at row 0"));
  solver.update({}, first.values);
  EXPECT_EQ(solveCounting(solver, first).iterations, 1);
}

TEST_P(Systems, AutoFillsInAMissingDiagonalForIlu0) {
  const Matrix saddle = fromRows({{4, 1, 1}, {2, 5, 3}, {1, 2, 0}});
  const LinearSolver solver(saddle, {}, onTarget());
  const SolveResult result = solveCounting(solver, saddle);
  EXPECT_EQ(result.preconditioner, Ilu0);
  EXPECT_EQ(result.iterations, 1);
  EXPECT_THAT(result.abandoned, ElementsAre(HasSubstr("row 2 (counting from 0) has no diagonal entry; trying")));
  const Matrix other = fromRows({{3, 2, 1}, {1, 7, 2}, {5, 1, 0}});
  solver.update({}, other.values);
  EXPECT_EQ(solveCounting(solver, other).iterations, 1);
}

TEST_P(Systems, AutoGoesBackToFactorsOnceTheValuesAllowThem) {
  const Matrix a = fromRows({{4, 1, 2}, {1, 5, 3}, {-2, 1, 6}});
  Matrix pattern = a;
  std::ranges::fill(pattern.values, 0);
  const LinearSolver solver(pattern, {}, onTarget());
  solver.update({}, a.values);
  EXPECT_EQ(solveCounting(solver, a).preconditioner, Ilu0);
}

TEST_P(Systems, AutoStartsAgainIfTheFallbackFailsOnNewValues) {
  // ILU0 meets a zero pivot.
  const Matrix singular = fromRows({{1, 2}, {0.5, 1}});
  const LinearSolver solver(singular, {}, onTarget());
  ASSERT_EQ(solveCounting(solver, singular).preconditioner, Jacobi);

  // This matrix turns b by a right angle, so BiCGStab with Jacobi divides by zero in its first step.
  solver.update({}, Vector{1, 1, -3, 1});
  const Vector b{1, 1};
  Vector x(2);
  const SolveResult result = solver.solve(b, x);
  EXPECT_THAT(result.abandoned, ElementsAre(HasSubstr("bicgstab with jacobi: the method broke down")));
  EXPECT_EQ(result.preconditioner, Ilu0);
  EXPECT_TRUE(near(x, {0, 1}));
}

TEST_P(Systems, AutoStartsAgainIfTheFallbackMeetsABadPivotInAnUpdate) {
  const LinearSolver solver(fromRows({{1, 2}, {0.5, 1}}), {}, onTarget());
  solver.update({}, Vector{1, 2, 3, 0});
  EXPECT_EQ(solveCounting(solver, fromRows({{1, 2}, {3, 0}})).preconditioner, Ilu0);
}

TEST_P(Systems, AutoSoonLeavesCgOnValuesThatAreNoLongerHermitian) {
  LCD_SKIP_IF_SIMULATED();
  const Matrix symmetric = loadMatrix("gen:laplace-5pt-20");
  Matrix a = symmetric;
  for (int i = 0; i < a.rows; ++i)
    for (int p = a.offsets[i]; p < a.offsets[i + 1]; ++p)
      if (a.indices[p] != i) a.values[p] *= a.indices[p] < i ? 0.2 : 1.8;
  for (const std::optional<std::int64_t> limit : {std::optional<std::int64_t>(), {20}}) {
    std::int64_t longest = 0;
    const auto note = [&](std::int64_t iterations, double) { longest = std::max(longest, iterations); };
    const LinearSolver solver(symmetric, {.iteration = {.max_iterations = limit, .on_progress = note}}, onTarget());
    solver.update({}, a.values);
    const SolveResult result = solveCounting(solver, a);
    EXPECT_TRUE(result.converged());
    EXPECT_THAT(result.abandoned, ElementsAre(HasSubstr("cg with ic0: the new values are not Hermitian")));
    EXPECT_LT(longest, 50);
  }
}

TEST_P(Systems, AutoTakesCgIfTheValuesAreHermitianWhenTheListStartsAgain) {
  const LinearSolver solver(Matrix{2, 2, Storage::Csr, {0, 2, 4}, {0, 1, 0, 1}, Vector(4)}, {}, onTarget());
  const Matrix a = fromRows({{2, 1}, {1, 2}});
  solver.update({}, a.values);
  EXPECT_EQ(solveCounting(solver, a).method, Method::Cg);
}

TEST_P(Systems, RunningOutOfIterationsGivesTheIterateThoughItsResidualRose) {
  Vector x(2);
  const SolveResult result =
      LinearSolver(fromRows({{1, 0}, {0, 100}}),
                   {.method = Method::Cg, .preconditioner = None, .iteration = {.max_iterations = 1}}, onTarget())
          .solve(Vector{10, 1}, x);
  EXPECT_NEAR(result.relative_residual, 4.95, 1e-12);
  EXPECT_TRUE(near(x, {5.05, 0.505}));
}

TEST_P(Systems, AFallbackThatCannotBeSetUpIsPassedOver) {
  bool hasRun = false;
  const auto failsLater = adjustedScheduler([&](Schedule&, const SchedulingProblem&) {
    if (hasRun) throw DeviceError("no room");
  });
  const Matrix indefinite = fromRows({{1, 2}, {2, 1}});
  const LinearSolver solver(indefinite, {.iteration = {.on_progress = [&](std::int64_t, double) { hasRun = true; }}},
                            onTarget({.scheduler = failsLater}));
  const SolveResult result = solveCounting(solver, indefinite);
  EXPECT_TRUE(result.converged());
  EXPECT_THAT(result.abandoned, testing::Contains("bicgstab with ilu0: no room"));
}

TEST_P(Systems, ABadOmegaIsRefusedBeforeSsorIsNeeded) {
  EXPECT_THAT([] { LinearSolver(fromRows({{2, 1}, {1, 2}}), {.omega = 5}, onTarget()); },
              throwsWith<InputError>("omega is 5"));
}

TEST_P(Systems, AFailedSolveLeavesNoWorseThanTheGuess) {
  const Matrix singular = fromRows({{1, -1, 0}, {-1, 2, -1}, {0, -1, 1}});
  const Vector b{1, 0, 0};
  const auto tooLarge = [](auto&&...) -> CompleteFactors<double> { throw DeviceError("the factors are too large"); };
  for (const SolverSettings<>& settings :
       {SolverSettings<>{Method::Cg, PreconditionerChoice::Ssor}, SolverSettings<>{.factorize = tooLarge}}) {
    Vector x(3);
    const SolveResult result = LinearSolver(singular, settings, onTarget()).solve(b, x);
    const Vector product = multiply(singular, x);
    EXPECT_FALSE(result.converged());
    EXPECT_LE(result.relative_residual, 1);
    EXPECT_NEAR(std::hypot(b[0] - product[0], product[1], product[2]), result.relative_residual, 1e-6);
  }
}

TEST_P(Systems, XMayBeBEvenIfASecondMethodIsNeeded) {
  Vector both{2, -1};
  EXPECT_TRUE(LinearSolver(fromRows({{0, 1}, {-1, 0}}), {}, onTarget()).solve(both, both).converged());
  EXPECT_TRUE(near(both, Vector{1, 2}, 1e6));
}

// On a GPU, a solver factorizes entry by entry, which a `Preconditioner` does not.
TEST_P(Systems, AStepIsThatOfThePreconditionerOfTheSameKind) {
  const auto check = [](const auto& a, PreconditionerChoice choice, Factorization kind) {
    using T = std::decay_t<decltype(a.values[0])>;
    SCOPED_TRACE(nameOf(choice));
    const std::vector<T> b = oneUpTo<T>(a.rows);
    std::vector<T> expected = b;
    Preconditioner(a, {kind, Ordering::Natural, 1.25}, {.expected_runs = 1, .device = Target::Cpu}).apply(b, expected);
    std::vector<T> x(b.size());
    LinearSolver(a,
                 {.method = Method::Gmres, .preconditioner = choice, .omega = 1.25, .iteration = {.max_iterations = 1}},
                 onTarget({.expected_runs = 1}))
        .solve(b, x);
    const T length = x.back() / expected.back();
    for (std::size_t i = 0; i < x.size(); ++i) ASSERT_LT(std::abs(x[i] / length - expected[i]), 1e-11 * a.rows) << i;
  };
  // Zeros are not stored, so the pattern is not symmetric.
  const Matrix lopsided = fromRows({{4, 0, 1, 2}, {1, 5, 0, 1}, {2, 3, 6, 1}, {0, 1, 2, 7}});
  for (const Matrix& a : {lopsided, loadMatrix("gen:fem3-2"), normalized(arrow(sizeFor(device(), 700, 70)))}) {
    check(a, Ilu0, Factorization::Ilu0);
    check(a, Ic0, Factorization::Ic0);
    check(a, Dilu, Factorization::Dilu);
    check(a, Ssor, Factorization::Ssor);
  }
  const Matrix mesh = meshToSortByLevel(device());
  check(mesh, Ilu0, Factorization::Ilu0);
  check(mesh, Ic0, Factorization::Ic0);
  check(scrambled(lopsided), Ilu0, Factorization::Ilu0);
  auto a = loadMatrix<std::complex<double>, std::int64_t>("gen:27pt-3");
  for (std::size_t p = 0; p < a.values.size(); ++p) a.values[p] *= std::polar(1.0, 0.5 * std::sin(1.0 * p));
  check(normalized(symmetrized(a)), Ic0, Factorization::Ic0);
}

TEST_P(Systems, TheFirstBadPivotIsReportedThoughALaterOneHasALowerLevel) {
  Matrix a = meshToSortByLevel(device());
  // The first line of nodes ends at a higher level than the second starts at.
  const int secondLine = sizeFor(device(), 39, 12);
  for (const int row : {secondLine - 1, secondLine})
    for (int p = a.offsets[row]; p < a.offsets[row + 1]; ++p)
      if (a.indices[p] == row) a.values[p] = -1;
  EXPECT_THAT([&] { LinearSolver(a, {Method::Cg, Ic0}, onTarget({.expected_runs = 1})); },
              throwsWith<LoopFailure>("row " + std::to_string(secondLine - 1) + " "));
}

TEST_P(Systems, ASingleSolveOnAGpuPlansOnlyIfItProvesLong) {
  if (GetParam() == Target::Cpu) GTEST_SKIP() << "a CPU packs from the start";
  LCD_SKIP_IF_SIMULATED();
  const Matrix a = loadMatrix("gen:laplace-5pt-160");
  for (const auto& [tolerance, packs] : {std::pair{0.5, false}, {1e-10, true}}) {
    const LinearSolver solver(a, {.iteration = {.tolerance = tolerance}}, onTarget({.expected_runs = 1}));
    EXPECT_TRUE(solveCounting(solver, a).converged());
    EXPECT_EQ(solver.plan().value().schedule().form != Form::Direct, packs);
  }
}

TEST_P(Systems, AnOperatorOfTheCallersNeedsNoMatrixAndTheHostLooksRarely) {
  const int n = sizeFor(device(), 200, 24);
  const auto stencil = parallel(
                           [](In<double> x, Out<double> y) {
                             loop("i", 0, x.size(), [&](Int i) {
                               Var sum = 2 * x[i];
                               when(i > 0, [&] { sum -= x[i - 1]; });
                               when(i + 1 < x.size(), [&] { sum -= x[i + 1]; });
                               y[i] = sum;
                             });
                           },
                           onTarget())
                           .plan(ofSize<double>(n), ofSize<double>(n));
  int looks = 0;
  const KrylovSolver<> solver(
      Method::Cg, n, [&](Stream s, ArrayView<const double> x, ArrayView<double> y) { stencil.run(s, x, y); }, {},
      {.on_progress = [&](std::int64_t, double) { ++looks; }}, device());
  Vector b(n);
  b.back() = n + 1;
  const DeviceArray deviceB(device(), b);
  DeviceArray x(device(), Vector(n));
  const auto stream = device().createStream();
  EXPECT_EQ(solver.solve(*stream, deviceB, x).iterations, n);
  EXPECT_TRUE(near(x.toHost(), oneUpTo(n), 1e6));
  if (GetParam() != Target::Cpu) EXPECT_LT(looks, n / 4);
}

#ifdef LCD_WITH_GPL
TEST_P(Systems, CompleteFactorsSolveInOneRun) {
  const auto check = [](const auto& a, const auto& factors) {
    using T = std::decay_t<decltype(a.values[0])>;
    const std::vector<T> x = oneUpTo<T>(a.rows);
    std::vector<T> b = multiply(a, x);
    DirectSolver(factors, onTarget()).solve(b, b);
    EXPECT_TRUE(near(b, x, 4096));
  };
  const Matrix grid = loadMatrix("gen:laplace-5pt-5");
  check(grid, choleskyFactors(grid));
  check(grid, luFactors(grid, Ordering::Colamd));
  // Several diagonal blocks, badly scaled rows, and a zero on the diagonal.
  const Matrix reducible = fromRows({{0, 2, 0, 1}, {3e5, 1e5, 4e5, 0}, {0, 0, 5e-5, 6e-5}, {0, 0, 0, 7}});
  EXPECT_GT(luFactors(reducible).blockStarts.size(), 1);
  check(reducible, completeFactors(reducible));
  using Complex = std::complex<double>;
  for (const double corner : {5, -5}) {
    const auto hermitian = fromRows<Complex, int>({{4, {1, 2}}, {{1, -2}, corner}});
    check(hermitian, completeFactors(hermitian));
  }
  EXPECT_THAT([] { return completeFactors(fromRows({{1, 2}, {2, 4}})); }, throwsWith<LoopFailure>("singular"));

  const SolveResult result = solveCounting(
      LinearSolver(grid, {.method = Method::Direct, .factorize = completeFactors<double>}, onTarget()), grid);
  EXPECT_EQ(result.iterations, 1);
}

TEST_P(Systems, TakeAnIndefiniteFactorFromCholmodItself) {
  Matrix a = fromRows({{1, 2, 0}, {2, 1, 3}, {0, 3, -4}});
  cholmod_sparse view{.nrow = 3,
                      .ncol = 3,
                      .nzmax = a.values.size(),
                      .p = a.offsets.data(),
                      .i = a.indices.data(),
                      .x = a.values.data(),
                      .stype = 1,
                      .xtype = CHOLMOD_REAL,
                      .sorted = 1,
                      .packed = 1};
  cholmod_common common;
  cholmod_start(&common);
  cholmod_factor* factor = cholmod_analyze(&view, &common);
  cholmod_factorize(&view, factor, &common);
  Vector b = multiply(a, oneUpTo(3));
  DirectSolver(factorsOf(*factor), onTarget()).solve(b, b);
  EXPECT_TRUE(near(b, oneUpTo(3)));
  cholmod_free_factor(&factor, &common);
  cholmod_finish(&common);
}
#endif

LCD_TEST_ON_EVERY_TARGET(Systems);

}  // namespace
}  // namespace lcd::test::examples
