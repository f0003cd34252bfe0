#include <lcd/direct_solver.h>
#include <lcd/suitesparse.h>

int main() {
  const lcd::SparseMatrix<> a{2, 2, lcd::Storage::Csr, {0, 1, 2}, {1, 0}, {2, 4}};
  std::vector<double> x{4, 4};
  lcd::DirectSolver(lcd::completeFactors(a)).solve(x, x);
  return x == std::vector<double>{1, 2} ? 0 : 1;
}
