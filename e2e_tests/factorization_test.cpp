#include "lcd/factorization.h"

#include "e2e_tests/solver_examples.h"
#include "lcd/gauss_seidel.h"

namespace lcd::test::examples {
namespace {

using Factorizations = SolverTest;

template <class T = double, class I = std::int32_t>
SparseMatrix<T, I> positiveDefinite() {
  return fromRows<T, I>({{4, 2, 2, 2}, {2, 5, 3, 0}, {2, 3, 6, 0}, {2, 0, 0, 5}});
}

template <class T, class I>
std::vector<T> applied(const Preconditioner<T, I>& preconditioner, std::vector<T> b) {
  std::vector<T> x(b.size(), T(kNan));
  preconditioner.apply(b, x);
  preconditioner.apply(b, b);
  EXPECT_EQ(b, x) << "in place";
  return x;
}

TEST_P(Factorizations, Ilu0DropsFillAndFollowsAnUpdate) {
  const Matrix factors = fromRows({{4, 2, 2, 4}, {0.5, 4, 2, 0}, {-0.5, 0.5, 4, 0}, {0.25, 0, 0, 4}});
  const Vector x{21. / 16, 1. / 8, 7. / 4, 3. / 4};
  inEveryVariant([&](const Options& options, Storage storage) {
    const Matrix sorted = withStorage(unsymmetric(), storage);
    for (const Matrix& a : {sorted, scrambled(sorted)}) {
      const Preconditioner ilu(a, Factorization::Ilu0, options);
      EXPECT_EQ(ilu.factors(), withStorage(factors, storage));
      EXPECT_EQ(applied(ilu, kUnsymmetricB), x);
      const DeviceArray doubled(device(), times(2, a.values));
      ilu.update({}, doubled);
      EXPECT_EQ(applied(ilu, kUnsymmetricB), times(0.5, x));
    }
  });
}

TEST_P(Factorizations, Ic0DropsFillReadsOnlyTheLowerTriangleAndFollowsAnUpdate) {
  const Matrix factor = fromRows({{2, 0, 0, 0}, {1, 2, 0, 0}, {1, 1, 2, 0}, {1, 0, 0, 2}});
  const Matrix nanAbove = fromRows({{4, kNan, 0, 0}, {2, 5, 0, kNan}, {2, 3, 6, 0}, {2, 0, 0, 5}});
  const Vector x{45. / 32, 13. / 16, 7. / 8, 0.5};
  inEveryVariant([&](const Options& options, Storage storage) {
    const Matrix sorted = withStorage(positiveDefinite(), storage);
    for (const Matrix& a : {sorted, scrambled(sorted), withStorage(nanAbove, storage)}) {
      const Preconditioner ic(a, Factorization::Ic0, options);
      EXPECT_EQ(ic.factors(), factor);
      EXPECT_EQ(applied(ic, {10, 10, 11, 7}), x);
      ic.update({}, times(4, a.values));
      EXPECT_EQ(applied(ic, {10, 10, 11, 7}), times(0.25, x));
    }
  });
}

TEST_P(Factorizations, Ic0WithAnOrderingRefusesASingleTriangle) {
  const Matrix lower = triangleOf(positiveDefinite(), Triangle::Lower);
  EXPECT_THAT([&] { Preconditioner(lower, Preconditioning(Factorization::Ic0, Ordering::Amd), onTarget()); },
              throwsWith<InputError>("needs both triangles"));
}

TEST_P(Factorizations, DiluUpdatesOnlyTheDiagonalAndSsorAndJacobiNothing) {
  inEachStorage([&](Storage storage) {
    const Matrix a = scrambled(withStorage(unsymmetric(), storage));
    const auto appliedBy = [&](const Preconditioning& kind) {
      return applied(Preconditioner(a, kind, onTarget()), kUnsymmetricB);
    };
    EXPECT_TRUE(near(appliedBy(Factorization::Dilu), {103. / 68, -7. / 17, 32. / 17, 3. / 4}));
    EXPECT_TRUE(near(appliedBy(Factorization::Jacobi), {3, 2, 0.75, 1.2}));
    Vector swept(4);
    GaussSeidel(unsymmetric(), {Sweep::Symmetric, 1.5}, onTarget()).sweep(kUnsymmetricB, swept);
    EXPECT_TRUE(near(appliedBy({Factorization::Ssor, Ordering::Natural, 1.5}), swept));
  });
}

TEST_P(Factorizations, OneThatExpectsNoUpdateStillTakesOne) {
  Preconditioning once = Factorization::Ilu0;
  once.expected_factorizations = 1;
  const Matrix a = unsymmetric();
  const Preconditioner ilu(a, once, onTarget());
  const DeviceArray doubled(device(), times(2, a.values));
  ilu.update({}, doubled);
  EXPECT_TRUE(near(applied(ilu, kUnsymmetricB), {21. / 32, 1. / 16, 7. / 8, 3. / 8}));
}

TEST_P(Factorizations, AnOrderingIsUndoneInResultsAndInMessages) {
  // The dense row comes last under AMD, where it causes no fill: ILU0 is then exact.
  const Preconditioning reordered(Factorization::Ilu0, Ordering::Amd);
  const Matrix a = fromRows({{9, 1, 2, 3}, {1, 2, 0, 0}, {2, 0, 4, 0}, {1, 0, 0, 8}});
  const Preconditioner ilu(a, reordered, onTarget());
  EXPECT_TRUE(near(applied(ilu, multiply(a, oneUpTo(4))), oneUpTo(4)));
  const Matrix singular = fromRows({{3, 1, 1, 1}, {1, 1, 0, 0}, {1, 0, 1, 0}, {1, 0, 0, 1}});
  EXPECT_THAT([&] { ilu.update({}, singular.values); }, throwsWith<LoopFailure>("zero pivot at row 0"));
}

TEST_P(Factorizations, WorkInEveryValueTypeAndIndexWidth) {
  inEveryType([]<class T, class I>() {
    const Preconditioner ilu(unsymmetric<T, I>(), Factorization::Ilu0, onTarget());
    const Preconditioner ic(positiveDefinite<T, I>(), Factorization::Ic0, onTarget());
    EXPECT_TRUE(near(applied(ilu, {12, 10, 3, 6}), {21.F / 16, 0.125F, 1.75F, 0.75F}));
    EXPECT_TRUE(near(applied(ic, {10, 10, 11, 7}), {45.F / 32, 13.F / 16, 0.875F, 0.5F}));
  });
}

TEST_P(Factorizations, Ic0OfAHermitianMatrixConjugates) {
  using Complex = std::complex<double>;
  const auto a = fromRows<Complex>({{4, {2, -2}, {0, 2}}, {{2, 2}, 6, {1, -1}}, {{0, -2}, {1, 1}, 7}});
  const std::vector<Complex> x{1, {0, 1}, {2, -1}};
  inEveryFormAndMode([&](const Options& options) {
    // A full matrix has no fill to drop, so its factor is exact.
    EXPECT_TRUE(near(applied(Preconditioner(a, Factorization::Ic0, options), multiply(a, x)), x));
  });
}

TEST_P(Factorizations, AZeroPivotOfIlu0NamesItsRowEvenIfItIsTheLast) {
  inEveryVariant([](const Options& options, Storage storage) {
    const Matrix singular = withStorage(fromRows({{1, 2}, {2, 4}}), storage);
    const Factorizer factorizer(singular, Factorization::Ilu0, options);
    EXPECT_THAT([&] { return factorizer.factorize(singular.values); }, throwsWith<LoopFailure>("zero pivot at row 1"));
    EXPECT_EQ(factorizer.factorize(Vector{1, 2, 2, 5}).values, (Vector{1, 2, 2, 1}));
  });
}

TEST_P(Factorizations, Ic0BreaksDownOnANegativeOrNanPivot) {
  inEveryFormAndMode([](const Options& options) {
    Matrix a = fromRows({{1, 1, 1, 0}, {1, 2, 0, 2}, {1, 0, 3, -2}, {0, 2, -2, 5}});
    const Factorizer factorizer(a, Factorization::Ic0, options);
    const auto factorizing = [&] { return factorizer.factorize(a.values); };
    EXPECT_THAT(factorizing, throwsWith<LoopFailure>("not positive at row 3"));
    a.values[4] = kNan;
    EXPECT_THAT(factorizing, throwsWith<LoopFailure>("not positive at row 1"));
  });
}

TEST_P(Factorizations, APreconditionerReportsABadPivotOnceAndRecovers) {
  const Matrix singular = fromRows({{1, 2}, {2, 4}});
  const Matrix regular = fromRows({{1, 2}, {2, 5}});
  const auto zeroPivot = throwsWith<LoopFailure>("zero pivot at row 1");
  EXPECT_THAT([&] { Preconditioner(singular, Factorization::Ilu0, onTarget()); }, zeroPivot);

  const Preconditioner ilu(regular, Factorization::Ilu0, onTarget());
  EXPECT_THAT([&] { ilu.update({}, singular.values); }, zeroPivot);
  const DeviceArray values(device(), singular.values);
  DeviceArray x(device(), Vector{3, 7});
  ilu.update({}, values);
  ilu.apply(x, x);
  EXPECT_THAT([&] { ilu.wait(); }, zeroPivot);
  ilu.update({}, regular.values);
  EXPECT_EQ(applied(ilu, {3, 7}), (Vector{1, 1}));
}

TEST_P(Factorizations, NeedASquareMatrixWithItsDiagonalButMayBeEmpty) {
  for (const Factorization kind : {Factorization::Ilu0, Factorization::Ic0}) {
    const auto refusal = [&](const Matrix& a) { return [=] { Factorizer(a, kind, onTarget()); }; };
    EXPECT_THAT(refusal(fromRows({{1, 2}, {2, 0}})), throwsWith<InputError>("row 1 (counting from 0) has no diagonal"));
    EXPECT_THAT(refusal(fromRows({{1, 2, 3}, {2, 5, 0}})), throwsWith<InputError>("square"));
    const Preconditioner empty(MatrixView<>(0, 0, Storage::Csr, {}, {}, {}), kind, onTarget());
    empty.apply({}, {});
    EXPECT_EQ(empty.factors(), Matrix{});
  }
}

LCD_TEST_ON_EVERY_TARGET(Factorizations);

}  // namespace
}  // namespace lcd::test::examples
