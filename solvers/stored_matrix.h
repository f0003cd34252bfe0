#pragma once

#include "lcd/block_matrix.h"
#include "lcd/plan.h"

namespace lcd::solvers {

/// A square matrix of a solver's own on the device, and its product with a vector.
template <MatrixValue T, MatrixIndex I>
class StoredMatrix {
 public:
  StoredMatrix(const BlockMatrixView<T, I>& matrix, const Device& device, Stream stream);

  [[nodiscard]] BlockMatrixView<T, I> view() const;
  /// Without values.
  [[nodiscard]] BlockMatrix<T, I> patternOnHost(Stream stream) const;
  /// Canonical, and without blocks.
  [[nodiscard]] SparseMatrix<T, I> toHost(Stream stream) const;
  /// The first row, or row of blocks, that stores no diagonal entry.
  [[nodiscard]] std::optional<std::int64_t> firstWithoutDiagonal() const { return firstWithoutDiagonal_; }
  [[nodiscard]] std::size_t bytes() const {
    return (offsets_.size() + indices_.size()) * sizeof(I) + values_.size() * sizeof(T) + product_->bytes();
  }

  /// Waits.
  void update(Stream stream, ArrayView<const T> values);
  void multiply(Stream stream, ArrayView<const T> x, ArrayView<T> y) const { product_->run(stream, values_, x, y); }

 private:
  Device device_;
  Storage storage_;
  BlockShape shape_;
  std::optional<std::int64_t> firstWithoutDiagonal_;
  DeviceArray<I> offsets_;
  DeviceArray<I> indices_;
  DeviceArray<T> values_;
  std::optional<Plan<detail::TypeList<ArrayView<const T>, ArrayView<const T>, ArrayView<T>>, detail::TypeList<>>>
      product_;
};

}  // namespace lcd::solvers
