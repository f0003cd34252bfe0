#include <algorithm>

#include "lcd/block_matrix.h"
#include "lcd/matrix_operations.h"
#include "matrices/segments.h"
#include "matrices/value_types.h"

namespace lcd {

using namespace matrices;

void validate(BlockShape shape, Storage storage, std::size_t blocks, std::size_t values) {
  if (shape.size < 1) throw InputError(fmt::format("the block size is {}; it must be at least 1", shape.size));
  if (shape.size == 1) return;
  if (storage != Storage::Csr) throw InputError("blocks must be stored by rows (BSR), not by columns");
  if (values % shape.area() != 0 || values / shape.area() != blocks)
    throw InputError(fmt::format("there are {0} values for {1} blocks of {2} by {2}", values, blocks, shape.size));
}

template <class T, class I>
BlockMatrix<T, I> withBlocks(const SparseMatrix<T, I>& matrix, BlockShape shape) {
  validate(shape, Storage::Csr, 0, 0);
  const I size = shape.size;
  if (matrix.rows % size != 0 || matrix.cols % size != 0)
    throw InputError(
        fmt::format("the block size {} does not divide a {} by {} matrix", size, matrix.rows, matrix.cols));
  auto blocks = scatterEntries<T, I>(matrix.rows / size, matrix.cols / size, Storage::Csr, [&](const auto& emit) {
    forEachEntry(matrix, [&](I row, I col, T) { emit(row / size, col / size, T{}); });
  });
  canonicalize(blocks);
  blocks.values.assign(blocks.indices.size() * shape.area(), T{});
  forEachEntry(matrix, [&](I row, I col, T value) {
    const std::span<const I> columns = patternOf(blocks).segment(row / size);
    const std::int64_t block = std::to_address(std::ranges::lower_bound(columns, col / size)) - blocks.indices.data();
    blocks.values[block * shape.area() + row % size * shape.rowStride() + col % size * shape.columnStride()] += value;
  });
  return {std::move(blocks), shape};
}

template <class T, class I>
SparseMatrix<T, I> withoutBlocks(const BlockMatrix<T, I>& matrix) {
  const SparseMatrix<T, I>& blocks = matrix.blocks;
  const BlockShape shape = matrix.shape;
  validate(shape, blocks.storage, blocks.indices.size(), blocks.values.size());
  const I size = shape.size;
  const auto scalars = [&](std::int64_t count) { return checkedEntryCount<I>(count * size); };
  return gatherSegments<T>(scalars(blocks.rows), scalars(blocks.cols), blocks.storage, [&](I row, const auto& emit) {
    for (I p = blocks.offsets[row / size]; p < blocks.offsets[row / size + 1]; ++p)
      for (I c = 0; c < size; ++c)
        emit(blocks.indices[p] * size + c,
             blocks.values[p * shape.area() + row % size * shape.rowStride() + c * shape.columnStride()]);
  });
}

#define LCD_INSTANTIATE(T, I)                                                   \
  template BlockMatrix<T, I> withBlocks(const SparseMatrix<T, I>&, BlockShape); \
  template SparseMatrix<T, I> withoutBlocks(const BlockMatrix<T, I>&);
LCD_FOR_EACH_VALUE_AND_INDEX(LCD_INSTANTIATE)

}  // namespace lcd
