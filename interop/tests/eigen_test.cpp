#include "lcd/eigen.h"

#include <Eigen/IterativeLinearSolvers>

#include "e2e_tests/harness.h"
#include "lcd/load_matrix.h"

namespace lcd::test {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using Matrix = Eigen::SparseMatrix<double>;
using RowMajor = Eigen::SparseMatrix<double, Eigen::RowMajor>;

Matrix generated(const std::string& name) {
  const SparseMatrix<> a = loadMatrix("gen:" + name);
  return Eigen::Map<const RowMajor>(a.rows, a.cols, a.entries(), a.offsets.data(), a.indices.data(), a.values.data());
}

VectorXd ramp(const Matrix& a) { return VectorXd::LinSpaced(a.rows(), 1, 2); }

TEST(EigenAdapter, Ic0SpeedsUpConjugateGradientsOnTheLowerTriangleAlone) {
  const Matrix a = generated("laplace-5pt-20"), lower = a.triangularView<Eigen::Lower>();
  const VectorXd b = a * ramp(a);
  const Eigen::ConjugateGradient<Matrix, Eigen::Lower, eigen::Ic0<>> ours(lower);
  const Eigen::ConjugateGradient<Matrix> jacobi(lower);
  EXPECT_TRUE(VectorXd(ours.solve(b)).isApprox(ramp(a), 1e-10));
  EXPECT_TRUE(VectorXd(jacobi.solve(b)).isApprox(ramp(a), 1e-10));
  EXPECT_LT(ours.iterations(), jacobi.iterations() / 2);
}

TEST(EigenAdapter, Ilu0OfATridiagonalMatrixEndsBiCgStabInOneStep) {
  const Matrix a = generated("chain-50");
  Eigen::BiCGSTAB<Matrix, eigen::Ilu0<>> solver;
  solver.setTolerance(1e-12).analyzePattern(a).factorize(a);
  EXPECT_TRUE(VectorXd(solver.solve(a * ramp(a))).isApprox(ramp(a), 1e-10));
  EXPECT_EQ(solver.iterations(), 1);
}

TEST(EigenAdapter, SolvesTrianglesInEveryStorageAsEigenDoes) {
  const Matrix a = generated("5pt-6");
  const MatrixXd b = MatrixXd::Random(a.rows(), 3);
  const MatrixXd expected = a.triangularView<Eigen::UnitUpper>().solve(b);
  Matrix withGaps = a;
  withGaps.reserve(Eigen::VectorXi::Constant(a.cols(), 2));
  ASSERT_FALSE(withGaps.isCompressed());

  eigen::TriangularSolver<Eigen::UnitUpper> solver;
  EXPECT_TRUE(MatrixXd(solver.compute(a).solve(b)).isApprox(expected));
  EXPECT_TRUE(MatrixXd(solver.compute(RowMajor(a)).solve(b)).isApprox(expected));
  EXPECT_TRUE(MatrixXd(solver.compute(withGaps).solve(b)).isApprox(expected));
  EXPECT_TRUE(MatrixXd(solver.compute(Matrix(a.transpose()).transpose()).solve(b)).isApprox(expected));
  EXPECT_TRUE(MatrixXd(solver.compute(2 * a - a).solve(b)).isApprox(expected));

  Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> inPlace = b;
  inPlace = solver.solve(inPlace);
  EXPECT_TRUE(inPlace.isApprox(expected));
  EXPECT_THAT([&] { eigen::viewOf(withGaps); }, throwsWith<InputError>("makeCompressed"));
}

TEST(EigenAdapter, ComputeKeepsTheAnalysisOnlyForTheSamePattern) {
  const Matrix a = generated("5pt-6"), shuffled = generated("shuffled-5pt-6");
  ASSERT_EQ(a.nonZeros(), shuffled.nonZeros());
  eigen::TriangularSolver<Eigen::Lower> solver(a);
  const PlanBase first = solver.native().plan();
  const auto solves = [&](const Matrix& m) {
    return VectorXd(solver.compute(m).solve(m.triangularView<Eigen::Lower>() * ramp(m))).isApprox(ramp(m));
  };
  EXPECT_TRUE(solves(3 * a));
  EXPECT_EQ(&solver.native().plan().schedule(), &first.schedule());
  EXPECT_TRUE(solves(shuffled));
}

TEST(EigenAdapter, FactorizeNoticesAnotherPatternOfTheSameSize) {
  const Matrix a = generated("shuffled-5pt-6");
  eigen::TriangularSolver<Eigen::Lower> solver(generated("5pt-6"));
  EXPECT_TRUE(VectorXd(solver.factorize(a).solve(a.triangularView<Eigen::Lower>() * ramp(a))).isApprox(ramp(a)));
}

TEST(EigenAdapter, ABadPivotIsANumericalIssueUntilNewValuesCome) {
  const Matrix a = generated("laplace-5pt-4");
  eigen::Ic0<> ic;
  EXPECT_THAT([&] { static_cast<void>(ic.native()); }, throwsWith<InputError>("call compute()"));
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(ic.compute(-a).info(), Eigen::NumericalIssue);
    EXPECT_THAT(ic.lastErrorMessage(), testing::HasSubstr("row 0"));
    EXPECT_THROW(VectorXd(ic.solve(ramp(a))), LoopFailure);
    EXPECT_EQ(ic.factorize(a).info(), Eigen::Success);
  }
}

TEST(EigenAdapter, AWholeSolveWorksInPlaceAndReportsAMissedTolerance) {
  const Matrix a = generated("5pt-12");
  VectorXd x = a * ramp(a);
  const eigen::LinearSolver<> solver(a);
  x = solver.solve(x);
  EXPECT_EQ(solver.info(), Eigen::Success);
  EXPECT_TRUE(x.isApprox(ramp(a), 1e-6));

  const eigen::LinearSolver<> hurried(a, {.iteration = {.max_iterations = 1}});
  MatrixXd b = MatrixXd::Zero(a.rows(), 2);
  b.col(0) = x;
  b = hurried.solve(b);
  EXPECT_EQ(hurried.info(), Eigen::NoConvergence);
  EXPECT_EQ(hurried.result().outcome, Outcome::OutOfIterations);

  Matrix sparse(a.rows(), 9);
  sparse.insert(0, 0) = 1;
  const Matrix solved = hurried.solve(sparse);
  EXPECT_GT(solved.coeff(0, 0), 0);
  EXPECT_EQ(hurried.info(), Eigen::NoConvergence);
}

}  // namespace
}  // namespace lcd::test
