#include "bench/backward_error.h"

#include <tbb/blocked_range.h>
#include <tbb/parallel_for.h>
#include <tbb/parallel_reduce.h>

namespace lcd::bench {

double worstRow(const Matrix& matrix, const std::function<double(int)>& errorOf) {
  return tbb::parallel_reduce(
      tbb::blocked_range(0, matrix.rows), 0.0,
      [&](const tbb::blocked_range<int>& rows, double worst) {
        for (int row = rows.begin(); row < rows.end(); ++row) worst = worseOf(worst, errorOf(row));
        return worst;
      },
      worseOf);
}

std::vector<Equation> equationsOf(const Matrix& matrix, const std::function<Equation(int)>& equationOf) {
  std::vector equations(matrix.rows, Equation(0));
  tbb::parallel_for(0, matrix.rows, [&](int row) { equations[row] = equationOf(row); });
  return equations;
}

}  // namespace lcd::bench
