#include "solvers/stored_matrix.h"

#include <fmt/core.h>

#include "lcd/matrix_operations.h"
#include "solvers/checked_pattern.h"
#include "solvers/dense_blocks.h"
#include "solvers/instantiation.h"
#include "solvers/substitution.h"

namespace lcd::solvers {
namespace {

template <class T, class I>
auto compileProduct(Storage storage, BlockShape shape, const Device& device) {
  return parallelOnce(
      [&](const Pattern<I>& offsets, const Pattern<I>& indices, const In<T>& values, const In<T>& x, const Out<T>& y) {
        if (storage == Storage::Csc) loop("i", 0, y.size(), [&](const Int& i) { y[i] = T{}; });
        loop("i", 0, y.size(), [&](const Int& i) {
          Var<T> sum;
          forEachScalar(offsets, indices, shape, i, [&](const Int& j, const Int& index, const Bool&) {
            if (storage == Storage::Csr)
              sum += values[j] * x[index];
            else
              y[index] += values[j] * x[i];
          });
          if (storage == Storage::Csr) y[i] = sum;
        });
      },
      {.device = device, .argument_names = {"offsets", "indices", "values", "x", "y"}}, storage, shape.size,
      shape.layout);
}

}  // namespace

template <MatrixValue T, MatrixIndex I>
StoredMatrix<T, I>::StoredMatrix(const BlockMatrixView<T, I>& matrix, const Device& device, Stream stream)
    : device_(device),
      storage_(matrix.blocks.storage),
      shape_(matrix.shape),
      // An empty matrix may come without offsets.
      offsets_(device, std::max<std::size_t>(matrix.blocks.offsets.size(), 1)),
      indices_(device, matrix.blocks.indices.size()),
      values_(device, matrix.blocks.values.size()) {
  const CheckedPattern<I> checked(shape_.size == 1 ? matrix.blocks : patternOnly(matrix), device, stream,
                                  Diagonal::Stored);
  checked.requireSquare("a solver");
  firstWithoutDiagonal_ = checked.firstWithoutDiagonal();
  device.copy(offsets_.data(), checked.offsets().data(), offsets_.size() * sizeof(I), stream);
  device.copy(indices_.data(), checked.indices().data(), indices_.size() * sizeof(I), stream);
  update(stream, matrix.blocks.values);
  const ArrayView<T> vector = ofSize<T>(matrix.rows());
  product_ = compileProduct<T, I>(storage_, shape_, device).plan(stream, offsets_, indices_, values_, vector, vector);
}

template <MatrixValue T, MatrixIndex I>
BlockMatrixView<T, I> StoredMatrix<T, I>::view() const {
  const auto n = static_cast<I>(offsets_.size() - 1);
  return {{n, n, storage_, offsets_, indices_, values_}, shape_};
}

template <MatrixValue T, MatrixIndex I>
BlockMatrix<T, I> StoredMatrix<T, I>::patternOnHost(Stream stream) const {
  const auto n = static_cast<I>(offsets_.size() - 1);
  return {{n, n, storage_, offsets_.toHost(stream), indices_.toHost(stream)}, shape_};
}

template <MatrixValue T, MatrixIndex I>
SparseMatrix<T, I> StoredMatrix<T, I>::toHost(Stream stream) const {
  BlockMatrix<T, I> matrix = patternOnHost(stream);
  matrix.blocks.values = values_.toHost(stream);
  SparseMatrix<T, I> scalars = matrix.shape.size == 1 ? std::move(matrix.blocks) : withoutBlocks(matrix);
  canonicalize(scalars);
  return scalars;
}

template <MatrixValue T, MatrixIndex I>
void StoredMatrix<T, I>::update(Stream stream, ArrayView<const T> values) {
  if (values.size() != values_.size() || (values.size() > 0 && !values.data()))
    throw InputError(
        fmt::format("the matrix has {} values, and {} are given", values_.size(), values.data() ? values.size() : 0));
  device_.copy(values_.data(), values.data(), values.size() * sizeof(T), stream);
}

LCD_INSTANTIATE_SOLVER(StoredMatrix)

}  // namespace lcd::solvers
