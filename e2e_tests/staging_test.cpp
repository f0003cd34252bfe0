// The staged form: its results, its guard, and the loops that it takes.

#include <bit>
#include <random>
#include <set>

#include "e2e_tests/solver_examples.h"
#include "lcd/gauss_seidel.h"
#include "lcd/load_matrix.h"
#include "lcd/parallel.h"
#include "test_support/adjusted_scheduler.h"

namespace lcd::test::examples {
namespace {

constexpr double kErrorBound = 1e-12;

class Staged : public OnEveryTarget {
 protected:
  static Options staged() { return onTarget({.form = Form::Staged}); }
  static Options stagedAs(Staging staging) {
    const auto stage = [staging](Schedule& schedule, const SchedulingProblem&) { schedule.staging = staging; };
    return onTarget({.scheduler = adjustedScheduler(stage), .form = Form::Staged});
  }
  static Options direct() { return onTarget({.form = Form::Direct}); }
};

template <class T = double>
std::vector<T> randomVector(std::size_t size, unsigned seed = 1) {
  std::mt19937 engine(seed);
  std::uniform_real_distribution<float> draw(-1, 1);
  std::vector<T> values(size);
  for (T& value : values) {
    value = draw(engine);
    if constexpr (!std::is_floating_point_v<T>) value.imag(draw(engine));
  }
  return values;
}

/// Ones on the diagonal, and `below` under it.
Matrix bidiagonal(int n, double below) {
  Matrix a = chain(n);
  for (double& value : a.values) value = value < 0 ? below : 1;
  return a;
}

/// Normwise, with each row scaled to a norm of one.
double scaledError(const Matrix& a, const Vector& x, const Vector& b) {
  long double residual = 0;
  long double size = 0;
  for (int i = 0; i < a.rows; ++i) {
    long double rest = b[i];
    long double norm = 0;
    for (int p = a.offsets[i]; p < a.offsets[i + 1]; ++p) {
      rest -= static_cast<long double>(a.values[p]) * x[a.indices[p]];
      norm += std::abs(a.values[p]);
    }
    if (!std::isfinite(rest)) return kInf;
    residual = std::max(residual, std::abs(rest) / norm);
    size = std::max({size, std::abs(b[i]) / norm, static_cast<long double>(std::abs(x[i]))});
  }
  return static_cast<double>(residual / size);
}

TEST_P(Staged, SolvesInEveryTypeAndStorageInFewerHops) {
  const Matrix grid = triangleOf(loadMatrix("gen:5pt-12"), Triangle::Lower);
  inEveryType([&]<class T, class I>() {
    SparseMatrix<T, I> a{.rows = grid.rows,
                         .cols = grid.cols,
                         .offsets = {grid.offsets.begin(), grid.offsets.end()},
                         .indices = {grid.indices.begin(), grid.indices.end()},
                         .values = randomVector<T>(grid.values.size())};
    for (I i = 0; i < a.rows; ++i) a.values[a.offsets[i + 1] - 1] += 4;
    const auto b = randomVector<T>(a.rows, 2);
    const auto expected = solved(TriangularSolver(a, {}, direct()), b);
    inEachStorage([&](Storage storage) {
      const TriangularSolver solver(withStorage(a, storage), {}, staged());
      EXPECT_TRUE(near<T>(solved(solver, b), expected));
      EXPECT_FALSE(solver.plan().stages()->fell_back);
      EXPECT_LT(solver.plan().stages()->hops, solver.plan().statistics()->levels / 2);
    });
  });
}

TEST_P(Staged, EverySettingGivesTheSolution) {
  const Matrix a = triangleOf(loadMatrix(sizeFor(device(), "gen:27pt-12", "gen:27pt-5")), Triangle::Lower);
  const Vector b = randomVector(a.rows);
  std::set<std::int64_t> hops;
  for (const Staging staging : {Staging{0, 0, 32}, {0, 200, 32}, {0, 3000, 32}, {0, 30'000, 2}, {4, 3000, 32}}) {
    const TriangularSolver solver(a, {}, stagedAs(staging));
    Vector x = b;
    solver.solve(x, x);
    EXPECT_LT(scaledError(a, x, b), 1e-14);
    hops.insert(solver.plan().stages()->hops);
  }
  EXPECT_GE(hops.size(), 3);
}

TEST_P(Staged, AChainIsExactAndTakesFewHops) {
  const int n = sizeFor(device(), 100'000, 300);
  const TriangularSolver solver(chain(n), {}, staged());
  EXPECT_EQ(solved(solver, Vector(n, 1)), oneUpTo(n));
  EXPECT_LT(solver.plan().stages()->hops, n / 10);
}

TEST_P(Staged, MergesLessWhereTheInverseGrowsExponentially) {
  const int n = 200;
  const Matrix a = bidiagonal(n, -2);
  // Its solution is small, and comes about by cancellation.
  const Vector b = multiply(a, randomVector(n));
  const TriangularSolver solver(a, {}, staged());
  EXPECT_FALSE(solver.plan().stages()->fell_back);
  EXPECT_GT(solver.plan().stages()->stages, n / 32);
  EXPECT_LT(scaledError(a, solved(solver, b), b), kErrorBound);
}

TEST_P(Staged, FallsBackAndRecoversAsUpdatesComeAndGo) {
  const int n = 120;
  const Matrix tame = bidiagonal(n, 0.5);
  const TriangularSolver solver(tame, {}, staged());
  const auto scaled = [&](auto factorOf) {
    Matrix a = tame;
    for (int i = 0; i < n; ++i)
      for (int p = a.offsets[i]; p < a.offsets[i + 1]; ++p) a.values[p] *= factorOf(i, a.indices[p]);
    return a;
  };
  const std::vector<std::tuple<const char*, Matrix, bool>> updates{
      {"exponential growth", bidiagonal(n, -2), true},
      {"tame", tame, false},
      {"an inverse that overflows", bidiagonal(n, 1e10), true},
      {"badly scaled rows", scaled([](int row, int) { return row % 2 ? 1e100 : 1e-100; }), false},
      {"rows near the ends of the range", scaled([](int row, int) { return row % 2 ? 1e300 : 1e-300; }), true},
      {"an inverse that underflows", bidiagonal(n, 1e-30), false},
      {"subnormal entries, as in the fill of a factor", bidiagonal(n, 1e-310), false}};
  for (const auto& [name, a, fallsBack] : updates) {
    SCOPED_TRACE(name);
    solver.update({}, a.values);
    EXPECT_EQ(solver.plan().stages()->fell_back, fallsBack);
    const Vector b = multiply(a, oneUpTo(n));
    for (int run = 0; run < 3; ++run) EXPECT_LT(scaledError(a, solved(solver, b), b), kErrorBound);
  }
}

TEST_P(Staged, TheGuardHoldsForRandomScalingAndCancellation) {
  const Matrix pattern = triangleOf(loadMatrix("gen:5pt-8"), Triangle::Lower);
  const TriangularSolver solver(pattern, {}, stagedAs({0, 400, 32}));
  std::set<bool> outcomes;
  for (unsigned seed = 0; seed < sizeFor(device(), 200U, 12U); ++seed) {
    Matrix a = pattern;
    const Vector draws = randomVector(a.values.size(), seed);
    const double spread = seed % 6;
    std::ranges::transform(draws, a.values.begin(),
                           [&](double draw) { return std::copysign(std::exp(spread * std::abs(draw)), draw); });
    solver.update({}, a.values);
    outcomes.insert(solver.plan().stages()->fell_back);
    for (const Vector& b : {randomVector(a.rows, seed), multiply(a, randomVector(a.rows, seed))})
      EXPECT_LT(scaledError(a, solved(solver, b), b), kErrorBound) << "seed " << seed;
  }
  EXPECT_EQ(outcomes.size(), 2);
}

TEST_P(Staged, ReportsAZeroPivotThatAnUpdateBrings) {
  const TriangularSolver solver(baseLower(), {}, staged());
  solver.update({}, Vector{2, 1, 0, 3, -2, 8});
  EXPECT_THAT([&] { solved(solver, kBaseB); }, throwsWith<LoopFailure>("row 1"));
  solver.update({}, baseLower().values);
  EXPECT_EQ(solved(solver, kBaseB), kBaseX);
  EXPECT_FALSE(solver.plan().stages()->fell_back);
}

TEST_P(Staged, NansAndInfinitiesReachOnlyWhatDependsOnThem) {
  const TriangularSolver solver(baseLower(), {}, staged());
  for (const double nan : {kNan, std::bit_cast<double>(~std::uint64_t{0})})
    EXPECT_THAT(solved(solver, {2, nan, 23}), testing::ElementsAre(1, testing::IsNan(), testing::IsNan()));
  EXPECT_EQ(solved(solver, {kInf, 9, 23}), (Vector{kInf, -kInf, -kInf}));
  EXPECT_EQ(solved(solver, kBaseB), kBaseX);
}

TEST_P(Staged, SweepsAgreeWithTheDirectForm) {
  const Matrix grid = loadMatrix(sizeFor(device(), "gen:5pt-40", "gen:5pt-8"));
  for (const Matrix& a : {grid, triangleOf(grid, Triangle::Upper)}) {
    const Vector b = randomVector(a.rows);
    for (const Relaxation relaxation :
         {Relaxation{.sweep = Sweep::Forward}, {.sweep = Sweep::Symmetric, .omega = 1.5}}) {
      Vector expected = randomVector(a.rows, 2);
      Vector x = expected;
      GaussSeidel(a, relaxation, direct()).sweep(b, expected);
      const GaussSeidel sweeps(a, relaxation, staged());
      sweeps.sweep(b, x);
      EXPECT_TRUE(near(x, expected, 64));
      EXPECT_FALSE(sweeps.plan().stages()->fell_back);
    }
  }
}

TEST_P(Staged, TakesAFilterWhoseInputIsNotLinear) {
  const int n = sizeFor(device(), 20'000, 200);
  const Vector poles{1.2, -0.5};
  const auto filter = parallel(
      [](const Fixed<double>& a, const In<double>& u, const Var<double>& gain, const Out<double>& y) {
        loop("i", 2, y.size(), [&](const Int& i) {
          require(u[i] < 2.0, "the input clips at", i);
          y[i] = gain * u[i] * u[i - 1] + a[0] * y[i - 1] + a[1] * y[i - 2] + 0.25;
        });
      },
      staged());
  Vector u = randomVector(n);
  Vector y(n, 1);
  const auto plan = filter.plan(poles, u, 0.0, y);
  for (const double gain : {3.0, -0.5}) {
    Vector expected(n, 1);
    for (int i = 2; i < n; ++i)
      expected[i] = gain * u[i] * u[i - 1] + poles[0] * expected[i - 1] + poles[1] * expected[i - 2] + 0.25;
    plan.run({}, u, gain, y);
    EXPECT_TRUE(near(y, expected, 256));
  }
  EXPECT_FALSE(plan.stages()->fell_back);
  EXPECT_LT(plan.stages()->hops, 30);
  u[70] = u[90] = 5;
  EXPECT_THAT([&] { plan.run({}, u, 1.0, y); }, throwsWith<LoopFailure>("clips at 70"));
}

TEST_P(Staged, TakesCoefficientsThatTheLoopAccumulates) {
  const Matrix a = triangleOf(loadMatrix("gen:5pt-7"), Triangle::Lower);
  const Vector b = randomVector(a.rows);
  for (const Options& options : {staged(), onTarget({.form = Form::Packed})}) {
    // Each pivot is a sum of duplicates.
    Matrix split = scrambled(a);
    const TriangularSolver solver(split, {}, options);
    EXPECT_EQ(solver.plan().statistics()->tasks, a.rows);
    EXPECT_LT(scaledError(a, solved(solver, b), b), 1e-15);
    solver.update({}, times(2, split.values));
    EXPECT_LT(scaledError(a, times(2, solved(solver, b)), b), 1e-15);
  }
}

TEST_P(Staged, KeepsAnExactDifferenceOfInputsExact) {
  const auto differentiate = parallel(
      [](const Fixed<double>& step, const In<double>& u, const Out<double>& y) {
        loop("i", 1, y.size(), [&](const Int& i) { y[i] = 0.5 * y[i - 1] + (u[i] - u[i - 1]) / step[0]; });
      },
      staged());
  Vector u(100);
  for (int i = 0; i < 100; ++i) u[i] = 1e9 + i * 0x1p-20;
  Vector y(100);
  differentiate(Vector{3e-7}, u, y);
  EXPECT_NEAR(y.back(), 2 * 0x1p-20 / 3e-7, 1e-13);
}

TEST_P(Staged, SubstitutesWhereACoefficientWouldUnderflow) {
  const auto plan = parallel(
                        [](const Fixed<double>& a, const In<double>& u, const Out<double>& y) {
                          loop("i", 1, y.size(), [&](const Int& i) { y[i] = 0.5 * y[i - 1] + u[i] / a[0] / a[0]; });
                        },
                        staged())
                        .plan(Vector{1}, ofSize<const double>(100), ofSize<double>(100));
  plan.update({}, Vector{1e170});
  Vector y(100);
  plan.run({}, Vector(100, 1e300), y);
  EXPECT_NEAR(y.back(), 2e-40, 1e-54);
}

TEST_P(Staged, NamesTheLineThatIsNotLinear) {
  const auto logistic = parallel(
      [](const Out<double>& y) { loop("i", 1, y.size(), [&](const Int& i) { y[i] = y[i - 1] * (1.0 - y[i - 1]); }); },
      staged());
  Vector y(10, 0.5);
  EXPECT_THAT([&] { logistic(y); }, testing::ThrowsMessage<InputError>(testing::AllOf(
                                        testing::HasSubstr("staging_test.cpp:"), testing::HasSubstr("not linear"))));
}

TEST_P(Staged, ASmallerBudgetMergesLessAndTooSmallAOneIsAnError) {
  const Matrix a = triangleOf(loadMatrix(sizeFor(device(), "gen:5pt-60", "gen:5pt-16")), Triangle::Lower);
  const Vector b = randomVector(a.rows);
  const TriangularSolver roomy(a, {}, staged());
  Options options = staged();
  options.memory_budget = roomy.bytes() * 2 / 3;
  const TriangularSolver lean(a, {}, options);
  EXPECT_LE(lean.bytes(), *options.memory_budget);
  EXPECT_GT(lean.plan().stages()->hops, roomy.plan().stages()->hops);
  EXPECT_LT(scaledError(a, solved(lean, b), b), kErrorBound);
  options.memory_budget = 1000;
  EXPECT_THAT([&] { TriangularSolver(a, {}, options); }, throwsWith<InputError>("budget"));
}

TEST_P(Staged, TuningKeepsOneOfTheSchedulesThatItTimed) {
  const Matrix a = triangleOf(loadMatrix("gen:5pt-10"), Triangle::Lower);
  const Vector b = randomVector(a.rows);
  for (const Form form : {Form::Packed, Form::Staged}) {
    const TriangularSolver solver(a, {}, onTarget({.form = form, .tune = true}));
    if (form == Form::Staged) EXPECT_THAT(solver.plan().schedule().reason, testing::HasSubstr("were timed"));
    EXPECT_EQ(solver.plan().schedule().form, form);
    EXPECT_LT(scaledError(a, solved(solver, b), b), kErrorBound);
  }
}

TEST_P(Staged, ColumnsRunSideBySide) {
  const Matrix a = triangleOf(loadMatrix("gen:5pt-9"), Triangle::Lower);
  const std::size_t n = a.rows;
  Matrix wild = a;
  for (double& value : wild.values) value = std::abs(value) < 1.5 ? -100 : 1;
  for (const Options& options : {staged(), onTarget({.form = Form::Packed}),
                                 onTarget({.execution_mode = ExecutionMode::Wavefront, .form = Form::Packed})}) {
    const TriangularSolver solver(a, {}, options);
    for (const std::size_t columns : {3, 37, 2, 5, 10, 9}) {
      // Stages fall back for some of these.
      solver.update({}, columns % 5 == 0 ? wild.values : a.values);
      if (const auto stages = solver.plan().stages()) EXPECT_EQ(stages->fell_back, columns % 5 == 0);
      const Vector b = randomVector(n * columns);
      const DeviceArray<double> onDeviceB(device(), b);
      DeviceArray<double> x(device(), n * columns);
      solver.solve({}, columns, onDeviceB, Layout::columnMajor(n), x, Layout::rowMajor(columns));
      const Vector rows = x.toHost();
      for (std::size_t column = 0; column < columns; column += 2) {
        const Vector expected = solved(solver, Vector(&b[column * n], b.data() + (column + 1) * n));
        for (std::size_t i = 0; i < n; ++i) ASSERT_EQ(rows[i * columns + column], expected[i]);
      }
    }
  }
}

LCD_TEST_ON_EVERY_TARGET(Staged);

}  // namespace
}  // namespace lcd::test::examples
