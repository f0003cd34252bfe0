// Solves a heat equation on a square grid three ways, from one Eigen::SparseMatrix.

#include <lcd/eigen.h>

#include <Eigen/IterativeLinearSolvers>
#include <cstdio>

using Matrix = Eigen::SparseMatrix<double>;

static Matrix laplacian(int side) {
  Matrix a(side * side, side * side);
  a.reserve(Eigen::VectorXi::Constant(a.cols(), 5));
  for (int i = 0; i < a.rows(); ++i) {
    a.insert(i, i) = 4;
    if (i % side > 0) a.insert(i, i - 1) = a.insert(i - 1, i) = -1;
    if (i >= side) a.insert(i, i - side) = a.insert(i - side, i) = -1;
  }
  a.makeCompressed();
  return a;
}

static bool isAllOnes(const char* name, const Eigen::VectorXd& x) {
  const double error = (x.array() - 1).matrix().norm();
  std::printf("%s: error %.1e\n", name, error);
  return error < 1e-6;
}

int main() {
  const Matrix a = laplacian(40);
  const Eigen::VectorXd ones = Eigen::VectorXd::Ones(a.rows());
  const Eigen::VectorXd b = a * ones;

  Eigen::ConjugateGradient<Matrix, Eigen::Lower | Eigen::Upper, lcd::eigen::Ic0<>> cg(a);
  cg.setTolerance(1e-10);
  const lcd::eigen::LinearSolver<> whole(a, {.iteration = {.tolerance = 1e-10}});
  const lcd::eigen::TriangularSolver<Eigen::Lower> lower(a);

  const bool isRight = isAllOnes("Eigen's CG with lcd's IC0", cg.solve(b)) &&
                       isAllOnes("lcd's own iteration", whole.solve(b)) &&
                       isAllOnes("a triangular solve", lower.solve(a.triangularView<Eigen::Lower>() * ones));
  return isRight ? 0 : 1;
}
