// The C++ examples of the manual, as they stand there. Each test declares what an example takes for granted, includes
// it, and checks what it leaves. The headers that examples name are included here first, so those lines do nothing.

#include <Eigen/IterativeLinearSolvers>
#include <iostream>

#include "e2e_tests/solver_examples.h"
#include "lcd/block_solvers.h"
#include "lcd/direct_solver.h"
#include "lcd/eigen.h"
#include "lcd/gauss_seidel.h"
#include "lcd/linear_solver.h"
#include "lcd/load_matrix.h"
#include "lcd/matrix_market.h"
#include "lcd/parallel.h"
#include "lcd/tensor.h"
#include "test_support/scratch_folder.h"
#ifdef LCD_WITH_GPL
#include "lcd/suitesparse.h"
#endif

namespace lcd::test::examples {
namespace {

/// In a folder where the matrices that examples name are small ones.
class Examples : public testing::Test {
 protected:
  Examples() {
    std::filesystem::current_path(folder_.path());
    for (const char* name : {"bcsstk16.mtx.xz", "bcsstk17.mtx.xz"}) writeMatrix(name, grid);
  }
  ~Examples() override { std::filesystem::current_path(home_); }

  const Matrix grid = loadMatrix("gen:laplace-5pt-5");
  const Vector ones = Vector(grid.rows, 1);
  const Device device;
  const Stream stream;

 private:
  std::filesystem::path home_ = std::filesystem::current_path();
  ScratchFolder folder_;
};

class LoopExamples : public Examples {
 protected:
  static void solveCsr(Indices Ap, Indices Ai, Fixed<double> Ax, In<double> b, Out<double> x, Int n) {
    loop("i", 0, n, [&](Int i) {
      Var sum = b[i];
      loop("j", Ap[i], Ap[i + 1] - 1, [&](Int j) { sum -= Ax[j] * x[Ai[j]]; });
      x[i] = sum / Ax[Ap[i + 1] - 1];
    });
  }

  void expectAllThreeCalls(const auto& plan) {
    EXPECT_EQ(x, kBaseX);
    EXPECT_EQ(x2, times(2, kBaseX));
    plan.run(stream, b, x);
    EXPECT_EQ(x, times(0.25, kBaseX));
  }

  const std::vector<int> Ap = baseLower().offsets, Ai = baseLower().indices;
  const Vector Ax = baseLower().values, Ax2 = times(4, Ax), b = kBaseB, b2 = times(2, b);
  const int n = 3;
  Vector x = Vector(n), x2 = x;
};

TEST(Manual, HasNoExampleWithoutATest) { EXPECT_STREQ(LCD_UNTESTED_EXAMPLES, ""); }

// NOLINTBEGIN(readability-duplicate-include)

TEST_F(LoopExamples, Readme) {
#include "README/top-1.inc"
  expectAllThreeCalls(plan);
}

TEST_F(LoopExamples, TheLanguage) {
#include "dsl/top-1.inc"
  expectAllThreeCalls(plan);
}

TEST_F(LoopExamples, AHostLoop) {
  static const auto relax = [](const Out<double>& y, const Int& row) { y[row] += y[2 - row]; };
#include "dsl/what_runs_where-1.inc"
  x = {1, 2, 3};
  sweep(std::vector{0, 2, 3}, std::vector{2, 1, 0}, x);
  EXPECT_EQ(x, (Vector{5, 4, 4}));
}

TEST_F(LoopExamples, Options) {
#include "options/top-1.inc"
  solve(Ap, Ai, Ax, b, x, n);
  EXPECT_EQ(x, kBaseX);
}

TEST_F(LoopExamples, AScheduler) {
#include "options/your_own_scheduler-1.inc"
  const auto plan = solve.plan(Ap, Ai, Ax, b, x, n);
  plan.run(stream, b, x);
  EXPECT_EQ(x, kBaseX);
  EXPECT_EQ(plan.schedule().reason, "few levels");
}

TEST_F(Examples, Tensors) {
#include "arrays/top-1.inc"
  EXPECT_EQ(change(0), 0.25);
}

TEST_F(Examples, Staging) {
  const Vector a{1, 1}, u(6, 2);
  Vector y(6);
#include "staging/top-1.inc"
  plan.run(stream, u, y);
  EXPECT_EQ(y, (Vector{0, 0, 4, 8, 16, 28}));
}

TEST_F(Examples, MatrixFiles) {
#include "matrix-files/top-1.inc"
  EXPECT_EQ(readVector("b.mtx"), multiply(triangleOf(grid, Triangle::Lower), ones));
}

TEST_F(Examples, ATriangularSolve) {
#include "solvers/top-1.inc"
  EXPECT_TRUE(near(multiply(triangleOf(grid, Triangle::Upper), x), ones));
}

TEST_F(Examples, DeviceMemory) {
  const DeviceArray ownOffsets(device, baseLower().offsets), ownIndices(device, baseLower().indices);
  const DeviceArray ownValues(device, baseLower().values);
  const int *offsets = ownOffsets.data(), *indices = ownIndices.data();
  const double* values = ownValues.data();
  const int n = 3, nnz = 6;
  const Vector hostB = kBaseB;
#include "solvers/what_they_share-1.inc"
  const TriangularSolver solver(view);
#include "solvers/what_they_share-2.inc"
  EXPECT_EQ(b.toHost(), kBaseX);
}

TEST_F(Examples, Layouts) {
  const TriangularSolver solver(chain(3));
  const std::size_t ldb = 3, ldx = 8;
  const Vector b(24, 1);
  Vector x(24);
#include "solvers/triangular_solves-1.inc"
  EXPECT_EQ((Vector{x[0], x[3], x[6], x[23]}), (Vector{1, 2, 3, 3}));
}

TEST_F(Examples, Sweeps) {
  const Matrix a = fromRows({{2}});
  const Vector b{8};
  Vector x{0};
#include "solvers/gauss_seidel_and_sor-1.inc"
  EXPECT_EQ(x, Vector{3});
}

TEST_F(Examples, Preconditioners) {
  const Matrix a = baseLower();
  const Vector r = kBaseB, newValues = times(2, a.values);
  Vector z(3);
#include "solvers/preconditioners-1.inc"
  EXPECT_EQ(z, kBaseX);
  ilu.apply(r, z);
  EXPECT_EQ(z, times(0.5, kBaseX));
}

TEST_F(Examples, Blocks) {
  const Matrix a = triangleOf(grid, Triangle::Lower);
  const BlockMatrix stored = withBlocks(a, {5, BlockLayout::ColumnMajor});
  const MatrixView<> view = stored.blocks;
#include "solvers/blocks-1.inc"
  Vector applied(a.rows), swept(a.rows);
  ilu.apply(multiply(a, ones), applied);
  smoother.sweep(multiply(a, ones), swept);
  EXPECT_TRUE(near(applied, ones));
  EXPECT_TRUE(near(swept, ones));
}

TEST_F(Examples, AWholeSystem) {
#include "systems/top-1.inc"
  EXPECT_TRUE(result.converged());
  EXPECT_LT(backwardError(a, x, b), 1e-8);
#include "systems/settings-1.inc"
  x = ones;
  EXPECT_LT(solver.solve(b, x).relative_residual, 1e-10);
}

TEST_F(Examples, AnOperatorWithoutAMatrix) {
  const std::size_t n = ones.size();
  const auto stencil = parallel([](In<double> x, Out<double> y) {
                         loop("i", 0, x.size(), [&](Int i) { y[i] = 2 * x[i]; });
                       }).plan(ofSize<const double>(n), ofSize<double>(n));
#include "systems/how_it_iterates-1.inc"
  Vector x(n);
  EXPECT_TRUE(solver.solve(ones, x).converged());
  EXPECT_TRUE(near(x, times(0.5, ones)));
}

TEST_F(Examples, EigensInterface) {
  const Eigen::SparseMatrix<double> a = Eigen::Map<const Eigen::SparseMatrix<double, Eigen::RowMajor>>(
      grid.rows, grid.cols, grid.entries(), grid.offsets.data(), grid.indices.data(), grid.values.data());
  const Vector product = multiply(grid, ones);
  const Eigen::VectorXd b = Eigen::VectorXd::Map(product.data(), grid.rows);
  Eigen::VectorXd x;
#include "eigen/top-1.inc"
  EXPECT_EQ(bicgstab.info(), Eigen::Success);
  EXPECT_TRUE(near(Vector(x.begin(), x.end()), ones, 1e8));
}

#ifdef LCD_WITH_GPL
TEST_F(Examples, ADirectSolve) {
  const Matrix& a = grid;
  const Vector b = multiply(a, ones);
  Vector x(a.rows);
#include "systems/direct_solves-1.inc"
  EXPECT_TRUE(near(x, ones));
}
#endif

// NOLINTEND(readability-duplicate-include)

}  // namespace
}  // namespace lcd::test::examples
