#pragma once

#include <vector>

#include "lcd/sparse_matrix.h"

namespace lcd {

/// The factors of a direct solver: `lower * upper + couplings` is the matrix whose entry (i, j) is
/// `A(rowOrder[i], columnOrder[j]) / rowScales[i]`.
template <MatrixValue T = double>
struct CompleteFactors {
  /// Both store their diagonals, and are block diagonal.
  SparseMatrix<T> lower;
  SparseMatrix<T> upper;
  /// What lies to the right of the diagonal blocks. It may be left empty.
  SparseMatrix<T> couplings;
  /// The first row of each block, in rising order.
  std::vector<std::int32_t> blockStarts{0};
  std::vector<std::int32_t> rowOrder;
  std::vector<std::int32_t> columnOrder;
  /// Empty for ones.
  std::vector<double> rowScales;
};

}  // namespace lcd
