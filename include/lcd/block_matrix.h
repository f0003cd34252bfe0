#pragma once

// Matrices of dense square blocks (BSR). Vectors keep an element for each scalar row.

#include "lcd/matrix_view.h"

namespace lcd {

enum class BlockLayout : std::uint8_t { RowMajor, ColumnMajor };

struct BlockShape {
  int size = 1;
  BlockLayout layout = BlockLayout::RowMajor;

  [[nodiscard]] std::int64_t area() const { return std::int64_t{size} * size; }
  /// The distances between two rows of a block, and between two columns.
  [[nodiscard]] int rowStride() const { return layout == BlockLayout::RowMajor ? size : 1; }
  [[nodiscard]] int columnStride() const { return layout == BlockLayout::RowMajor ? 1 : size; }
  bool operator==(const BlockShape&) const = default;
};

/// The sizes, offsets and indices of `blocks` count blocks, and it has `shape.area()` values for each.
template <MatrixValue T = double, MatrixIndex I = std::int32_t>
struct BlockMatrix {
  SparseMatrix<T, I> blocks;
  BlockShape shape;
};

/// The same in host or device memory, not owned. Any scalar matrix converts to it, with blocks of 1.
template <MatrixValue T = double, MatrixIndex I = std::int32_t>
struct BlockMatrixView {
  using ValueType = T;
  using IndexType = I;

  BlockMatrixView(const MatrixView<T, I>& blocks, BlockShape shape = {}) : blocks(blocks), shape(shape) {}
  BlockMatrixView(const SparseMatrix<T, I>& matrix) : blocks(matrix) {}
  BlockMatrixView(const BlockMatrix<T, I>& matrix) : blocks(matrix.blocks), shape(matrix.shape) {}

  [[nodiscard]] std::int64_t rows() const { return blocks.rows * shape.size; }
  [[nodiscard]] std::int64_t cols() const { return blocks.cols * shape.size; }

  MatrixView<T, I> blocks;
  BlockShape shape;
};

/// Canonical BSR, with zeros where a block is not full. The block size must divide both sizes.
template <class T, class I>
[[nodiscard]] BlockMatrix<T, I> withBlocks(const SparseMatrix<T, I>& matrix, BlockShape shape);
/// An entry for each value of each block.
template <class T, class I>
[[nodiscard]] SparseMatrix<T, I> withoutBlocks(const BlockMatrix<T, I>& matrix);

/// An InputError unless blocks of this shape can be stored so, and `values` is right for their number.
void validate(BlockShape shape, Storage storage, std::size_t blocks, std::size_t values);

namespace detail {

/// `Solver<T, I>` takes these two for a matrix of any kind.
template <class Matrix>
using ValueOf = typename decltype(BlockMatrixView(std::declval<const Matrix&>()))::ValueType;
template <class Matrix>
using IndexOf = typename decltype(BlockMatrixView(std::declval<const Matrix&>()))::IndexType;

}  // namespace detail
}  // namespace lcd
