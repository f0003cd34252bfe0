#pragma once

// Traced arithmetic on the dense blocks of a BSR matrix.

#include "lcd/block_matrix.h"
#include "lcd/math.h"
#include "solvers/loop_options.h"

namespace lcd::solvers {

/// A block's shape, and whether loops over it are unrolled. That keeps it in registers and lets its loads overlap, but
/// takes seconds to compile from 5 by 5, which only a GPU repays.
struct TracedShape : BlockShape {
  TracedShape(BlockShape shape, Target target) : BlockShape(shape), unrolled(size <= (target == Target::Cpu ? 3 : 5)) {}
  bool unrolled;
};

/// `body(k)` for k below `count`, in a block of that shape.
inline void repeat(TracedShape shape, std::int64_t count, const std::function<void(const Int&)>& body) {
  if (!shape.unrolled) return loop("element", 0, count, body);
  for (std::int64_t k = 0; k < count; ++k) body(k);
}

/// One block of an array.
template <class T>
struct TracedBlock {
  /// A new block of the task's own.
  static TracedBlock local(TracedShape shape) { return {Array<T>(shape.area()), 0, shape}; }

  auto operator()(const Int& row, const Int& column) const {
    return values[first + row * shape.rowStride() + column * shape.columnStride()];
  }
  void forEachElement(const auto& body) const {
    repeat(shape, shape.size,
           [&](const Int& row) { repeat(shape, shape.size, [&](const Int& column) { body(row, column); }); });
  }
  void assign(const TracedBlock& other) const {
    repeat(shape, shape.area(), [&](const Int& k) { values[first + k] = other.values[other.first + k]; });
  }
  /// Working on a copy keeps the loads of a block together, where a store between two would make the second wait.
  [[nodiscard]] TracedBlock copied() const {
    const TracedBlock copy = local(shape);
    copy.assign(*this);
    return copy;
  }

  Out<T> values;
  Int first;
  TracedShape shape;
};

/// Calls `use(row, column, element)` for each element of the product of a and b.
template <class T>
void forEachOfProduct(const TracedBlock<T>& a, const TracedBlock<T>& b, const auto& use) {
  a.forEachElement([&](const Int& row, const Int& column) {
    Var<T> sum;
    repeat(a.shape, a.shape.size, [&](const Int& k) { sum += a(row, k) * b(k, column); });
    use(row, column, sum);
  });
}

/// Gauss-Jordan elimination with partial pivoting, which uses up `a`. Rows swap by selects, so that no index depends on
/// a value and small blocks can stay in registers.
template <class T>
TracedBlock<T> inverseOf(const TracedBlock<T>& a, const Int& blockRow) {
  const int size = a.shape.size;
  const auto inverse = TracedBlock<T>::local(a.shape);
  const auto inBothHalves = [&](const auto& body) {
    repeat(a.shape, size, [&](const Int& column) {
      body(a, column);
      body(inverse, column);
    });
  };
  const auto magnitudeOf = [](const Var<T>& value) { return abs(real(value)) + abs(imag(value)); };
  repeat(a.shape, size, [&](const Int& k) { inverse(k, k) = T{1}; });
  repeat(a.shape, size, [&](const Int& k) {
    repeat(a.shape, size, [&](const Int& row) {
      const Bool swaps = row > k && magnitudeOf(a(row, k)) > magnitudeOf(a(k, k));
      inBothHalves([&](const TracedBlock<T>& half, const Int& column) {
        const Var<T> upper = half(k, column);
        const Var<T> lower = half(row, column);
        half(k, column) = select(swaps, lower, upper);
        half(row, column) = select(swaps, upper, lower);
      });
    });
    const Var<T> pivot = a(k, k);
    require(pivot != T{}, "singular pivot block at block row", blockRow);
    const Var<T> reciprocal = T{1} / pivot;
    inBothHalves([&](const TracedBlock<T>& half, const Int& column) { half(k, column) *= reciprocal; });
    repeat(a.shape, size, [&](const Int& row) {
      when(row != k, [&] {
        const Var<T> factor = a(row, k);
        inBothHalves(
            [&](const TracedBlock<T>& half, const Int& column) { half(row, column) -= factor * half(k, column); });
      });
    });
  });
  return inverse;
}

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
