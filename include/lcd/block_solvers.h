#pragma once

// Triangular solves and sweeps that treat each block of a BSR matrix as one entry. Both invert the diagonal blocks,
// with pivoting inside a block, whenever they take values. Otherwise they are like their scalar twins; see
// docs/solvers.md.

#include "lcd/factorization.h"
#include "lcd/gauss_seidel.h"
#include "lcd/triangular_solver.h"

namespace lcd {

/// The triangle is one of whole blocks. A unit diagonal is one of identity blocks.
template <MatrixValue T = double, MatrixIndex I = std::int32_t>
class BlockTriangularSolver : public FactoredSolver<T, I> {
 public:
  explicit BlockTriangularSolver(const BlockMatrixView<T, I>& matrix, TriangularSystem system = {},
                                 const Options& options = {}, Stream stream = {});

  /// `x` may be `b`.
  void solve(Stream stream, ArrayView<const T> b, ArrayView<T> x) const { this->run(stream, b, x); }
  void solve(ArrayView<const T> b, ArrayView<T> x) const { solve(Stream(), b, x); }
};

/// The matrix must be square.
template <MatrixValue T = double, MatrixIndex I = std::int32_t>
class BlockGaussSeidel : public FactoredSolver<T, I> {
 public:
  explicit BlockGaussSeidel(const BlockMatrixView<T, I>& matrix, Relaxation relaxation = {},
                            const Options& options = {}, Stream stream = {});

  /// Improves `x` in place.
  void sweep(Stream stream, ArrayView<const T> b, ArrayView<T> x) const { this->run(stream, b, x); }
  void sweep(ArrayView<const T> b, ArrayView<T> x) const { sweep(Stream(), b, x); }
};

template <class Matrix>
BlockTriangularSolver(const Matrix&, TriangularSystem = {}, const Options& = {}, Stream = {})
    -> BlockTriangularSolver<detail::ValueOf<Matrix>, detail::IndexOf<Matrix>>;
template <class Matrix>
BlockGaussSeidel(const Matrix&, Relaxation = {}, const Options& = {}, Stream = {})
    -> BlockGaussSeidel<detail::ValueOf<Matrix>, detail::IndexOf<Matrix>>;

}  // namespace lcd
