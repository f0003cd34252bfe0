#pragma once

// Traced arithmetic on the dense blocks of a BSR matrix.

#include "lcd/block_matrix.h"
#include "lcd/math.h"
#include "solvers/loop_options.h"

namespace lcd::solvers {

/// The name of the loops over the scalars or columns of blocks, which a direct task may spread over lanes.
inline constexpr std::string_view kScalarLoop = "scalar";

/// Whether the loops over a side of a block are unrolled, which keeps it in registers and lets its loads overlap.
inline bool isSmall(BlockShape shape) { return shape.size <= 7; }

/// A row or a column of a block.
struct Line {
  Line(int known) : known(known) {}
  Line(const Int& traced) : traced(traced) {}

  [[nodiscard]] Int number() const { return known ? Int(*known) : *traced; }

  /// One of them is set.
  std::optional<int> known;
  std::optional<Int> traced;
};

inline void forEachLineInLoop(BlockShape shape, const std::function<void(const Line&)>& body) {
  loop("element", 0, shape.size, [&](const Int& k) { body(k); });
}

inline void forEachLine(BlockShape shape, const std::function<void(const Line&)>& body) {
  if (!isSmall(shape)) return forEachLineInLoop(shape, body);
  for (int k = 0; k < shape.size; ++k) body(k);
}

/// One block of an array.
template <class T>
struct TracedBlock {
  auto operator()(const Line& row, const Line& column) const {
    return values[first + row.number() * shape.rowStride() + column.number() * shape.columnStride()];
  }

  Out<T> values;
  Int first;
  BlockShape shape;
};

/// A task's own columns of a block, which start as zeros. Small ones are variables, since an array would be in memory
/// and have each index checked; their column must be known while tracing.
template <class T>
class LocalBlock {
 public:
  LocalBlock(BlockShape shape, int columns) : rows_(shape.size), variables_(isSmall(shape) ? rows_ * columns : 0) {
    if (!isSmall(shape)) array_.emplace(std::int64_t{rows_} * columns);
  }

  Var<T> operator()(const Line& row, const Line& column = 0) const {
    if (array_) return (*array_)[column.number() * rows_ + row.number()];
    Var<T> value = variables_[column.known.value() * rows_ + row.known.value_or(0)];
    for (int k = 1; !row.known && k < rows_; ++k)
      value = select(row.number() == k, variables_[*column.known * rows_ + k], value);
    return value;
  }

  void set(const Line& row, const Line& column, const Var<T>& value) {
    if (array_) (*array_)[column.number() * rows_ + row.number()] = value;
    for (int k = 0; !array_ && k < rows_; ++k) {
      Var<T>& variable = variables_[column.known.value() * rows_ + k];
      if (row.known.value_or(k) == k) variable = row.known ? value : select(row.number() == k, value, variable);
    }
  }

 private:
  int rows_;
  std::vector<Var<T>> variables_;
  std::optional<Array<T>> array_;
};

/// The LU factors of a block, with partial pivoting.
template <class T>
class PivotedBlock {
 public:
  PivotedBlock(const TracedBlock<T>& block, const Int& blockRow)
      : shape_(block.shape), lu_(shape_, shape_.size), pivotRows_(shape_, 1) {
    // Each load in the code costs questions to the prover, so those of a row are written once.
    forEachLineInLoop(shape_, [&](const Line& row) {
      forEachLine(shape_, [&](const Line& column) { lu_.set(row, column, block(row, column)); });
    });
    forEachLine(shape_, [&](const Line& k) {
      choosePivot(k);
      forEachLine(shape_, [&](const Line& column) { swapRows(lu_, k, column); });
      require(lu_(k, k) != T{}, "singular pivot block at block row", blockRow);
      lu_.set(k, k, T{1} / lu_(k, k));
      forEachLineAfter(k, [&](const Line& row) {
        lu_.set(row, k, lu_(row, k) * lu_(k, k));
        forEachLineAfter(k, [&](const Line& column) { subtract(lu_, row, k, column); });
      });
    });
  }

  /// Multiplies a single column by the block's inverse.
  void solve(LocalBlock<T>& x) const {
    forEachLine(shape_, [&](const Line& k) { swapRows(x, k, 0); });
    forEachLine(shape_, [&](const Line& k) { forEachLineAfter(k, [&](const Line& row) { subtract(x, row, k, 0); }); });
    forEachLine(shape_, [&](const Line& fromEnd) {
      const int last = shape_.size - 1;
      const Line row = fromEnd.known ? Line(last - *fromEnd.known) : Line(last - fromEnd.number());
      forEachLineAfter(row, [&](const Line& k) { subtract(x, row, k, 0); });
      x.set(row, 0, x(row) * lu_(row, row));
    });
  }

 private:
  void forEachLineAfter(const Line& k, const std::function<void(const Line&)>& body) const {
    if (!k.known) return loop("element", k.number() + 1, shape_.size, [&](const Int& next) { body(next); });
    for (int next = *k.known + 1; next < shape_.size; ++next) body(next);
  }

  void choosePivot(const Line& k) {
    const auto magnitudeAt = [&](const Line& row) { return abs(real(lu_(row, k))) + abs(imag(lu_(row, k))); };
    Int best = k.number();
    Var largest = magnitudeAt(k);
    forEachLineAfter(k, [&](const Line& row) {
      const Bool isLarger = magnitudeAt(row) > largest;
      best = select(isLarger, row.number(), best);
      largest = select(isLarger, magnitudeAt(row), largest);
    });
    pivotRows_.set(k, 0, best);
  }

  /// By selects, so that no index depends on a value.
  void swapRows(LocalBlock<T>& a, const Line& k, const Line& column) const {
    const Var<T> upper = a(k, column);
    forEachLineAfter(k, [&](const Line& row) {
      const Bool swaps = row.number() == pivotRows_(k);
      a.set(k, column, select(swaps, a(row, column), a(k, column)));
      a.set(row, column, select(swaps, upper, a(row, column)));
    });
  }

  void subtract(LocalBlock<T>& a, const Line& row, const Line& k, const Line& column) const {
    a.set(row, column, a(row, column) - lu_(row, k) * a(k, column));
  }

  BlockShape shape_;
  /// With reciprocals on the diagonal.
  LocalBlock<T> lu_;
  LocalBlock<std::int64_t> pivotRows_;
};

/// Element i of D^-1 v, where `values` holds the inverse of each diagonal block at its position in `diagonals`.
/// `element(k)` is that of v.
template <class T, class I>
Var<T> timesInversePivot(const Pattern<I>& diagonals, const Fixed<T>& values, BlockShape shape, const Int& i,
                         const auto& element) {
  const Int first = diagonals[i / shape.size] * shape.area() + i % shape.size * shape.rowStride();
  Var<T> sum;
  loop("element", 0, shape.size,
       [&](const Int& k) { sum += values[first + k * shape.columnStride()] * element(i - i % shape.size + k); });
  return sum;
}

/// The pattern of the blocks, with one value for each.
template <class T, class I>
MatrixView<T, I> patternOnly(const BlockMatrixView<T, I>& matrix) {
  MatrixView<T, I> blocks = matrix.blocks;
  validate(matrix.shape, blocks.storage, blocks.indices.size(), blocks.values.size());
  blocks.values = ofSize<const T>(blocks.indices.size());
  return blocks;
}

}  // namespace lcd::solvers
