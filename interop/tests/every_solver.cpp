// Calls the library's templates, so that a compiler that names one of them differently fails to link.

#include <lcd/block_solvers.h>
#include <lcd/linear_solver.h>
#include <lcd/load_matrix.h>
#include <lcd/matrix_operations.h>

int main() {
  using namespace lcd;
  const auto a = loadMatrix<float, std::int64_t>("gen:laplace-5pt-4");
  const auto blocks = withBlocks(a, {2});
  const Options onCpu{.device = Target::Cpu};
  const std::vector<float> b(a.rows, 1);
  std::vector<float> x(a.rows);

  TriangularSolver(triangleOf(a, Triangle::Lower), {}, onCpu).solve(b, x);
  GaussSeidel(a, {}, onCpu).sweep(b, x);
  BlockTriangularSolver(blocks, {}, onCpu).solve(b, x);
  BlockGaussSeidel(blocks, {}, onCpu).sweep(b, x);
  const Preconditioner ilu(a, Factorization::Ilu0, onCpu);
  ilu.update({}, a.values);
  const bool agree = ilu.factors() == Factorizer(a, Factorization::Ilu0, onCpu).factorize(a.values);
  return agree && LinearSolver(a, {}, onCpu).solve(b, x).converged() ? 0 : 1;
}
