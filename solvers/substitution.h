#pragma once

// The loops of triangular solves and sweeps. Native `bool`s and `if`s choose among variants while tracing, so the
// generated code holds only the chosen one.

#include "lcd/block_matrix.h"
#include "lcd/parallel.h"
#include "lcd/triangular_solver.h"
#include "solvers/loop_options.h"

namespace lcd::solvers {

/// A plan that maps b to x with fixed coefficients.
template <class T>
using SolvePlan = Plan<detail::TypeList<ArrayView<const T>, ArrayView<T>>, detail::TypeList<ArrayView<const T>>>;

enum class Direction : std::uint8_t { Forward, Backward };

void forEachSegment(const Int& n, Direction direction, const auto& body,
                    std::source_location where = std::source_location::current()) {
  if (direction == Direction::Forward)
    loop("i", 0, n, body, where);
  else
    loop("i", n - 1, -1, -1, body, where);
}

inline Bool precedes(const Int& a, const Int& b, Direction direction) {
  return direction == Direction::Forward ? a < b : a > b;
}

/// Calls `body(position, index, inDiagonalBlock)` for each scalar in scalar segment i of a matrix of blocks.
template <class I>
void forEachScalar(const Pattern<I>& offsets, const Pattern<I>& indices, BlockShape shape, const Int& i,
                   const auto& body, std::source_location where = std::source_location::current()) {
  const int size = shape.size;
  if (size == 1)
    return loop(kEntryLoop, offsets[i], offsets[i + 1], [&](const Int& j) { body(j, indices[j], false); }, where);
  const Int segment = i / size;
  const auto visit = [&](const Int& j) {
    const Int block = j / size;
    body(block * shape.area() + i % size * shape.rowStride() + j % size * shape.columnStride(),
         indices[block] * size + j % size, indices[block] == segment);
  };
  loop(kEntryLoop, offsets[segment] * size, offsets[segment + 1] * size, visit, where);
}

/// A traced matrix, with segments in any order and possibly with duplicates.
template <class T, class I>
struct TracedMatrix {
  Pattern<I> offsets;
  Pattern<I> indices;
  Fixed<T> values;
  /// Where each entry's value is, if not at its own position.
  std::optional<Pattern<I>> positions;
  bool conjugated = false;
  /// Blocks above 1 are seen scalar by scalar, and those on the diagonal count as identities.
  BlockShape shape;

  [[nodiscard]] Int segments() const {
    return shape.size == 1 ? offsets.size() - 1 : (offsets.size() - 1) * shape.size;
  }
  [[nodiscard]] Var<T> value(const Int& j) const {
    const Var<T> stored = values[positions ? (*positions)[j] : j];
    return conjugated ? conj(stored) : stored;
  }

  /// Calls `body(position, index)` for each entry of segment i.
  void forEachEntry(const Int& i, const auto& body,
                    std::source_location where = std::source_location::current()) const {
    const auto visit = [&](const Int& j, const Int& index, const Bool& inDiagonalBlock) {
      if (shape.size == 1) return body(j, index);
      when(!inDiagonalBlock, [&] { body(j, index); });
    };
    forEachScalar(offsets, indices, shape, i, visit, where);
  }
};

template <class T>
Var<T> divideByPivot(const Var<T>& sum, const Var<T>& pivot, const Int& row) {
  require(pivot != T{}, kZeroPivot, row);
  return sum / pivot;
}

/// Solves row i for x[i], from the elements of x whose column passes `takesPart`.
template <class T, class I>
Var<T> solveRow(const TracedMatrix<T, I>& a, const Int& i, Diagonal diagonal, const In<T>& b, const Out<T>& x,
                const auto& takesPart) {
  Var<T> sum = b[i];
  Var<T> pivot;
  a.forEachEntry(i, [&](const Int& j, const Int& column) {
    when(takesPart(column), [&] { sum -= a.value(j) * x[column]; });
    if (diagonal == Diagonal::Stored) when(column == i, [&] { pivot += a.value(j); });
  });
  return diagonal == Diagonal::Stored ? divideByPivot(sum, pivot, i) : sum;
}

/// Each segment is a row of the system, and gathers from the rows that are solved.
template <class T, class I>
void substituteByRows(const TracedMatrix<T, I>& a, Direction direction, Diagonal diagonal, const In<T>& b,
                      const Out<T>& x) {
  forEachSegment(a.segments(), direction, [&](const Int& i) {
    x[i] = solveRow(a, i, diagonal, b, x, [&](const Int& column) { return precedes(column, i, direction); });
  });
}

/// Each segment is a column of the system, and scatters into the rows that are still to be solved. x starts as b.
template <class T, class I>
void substituteByColumns(const TracedMatrix<T, I>& a, Direction direction, Diagonal diagonal, const Out<T>& x) {
  forEachSegment(a.segments(), direction, [&](const Int& i) {
    Var<T> solved = x[i];
    if (diagonal == Diagonal::Stored) {
      Var<T> pivot;
      a.forEachEntry(i, [&](const Int& j, const Int& row) { when(row == i, [&] { pivot += a.value(j); }); });
      solved = divideByPivot(solved, pivot, i);
      x[i] = solved;
    }
    a.forEachEntry(i, [&](const Int& j, const Int& row) {
      when(precedes(i, row, direction), [&] { x[row] -= a.value(j) * solved; });
    });
  });
}

/// Transposing swaps the roles of rows and columns, so the transposed solve of a CSC matrix gathers.
inline bool scatters(Storage storage, const TriangularSystem& system) {
  return (storage == Storage::Csc) == (system.operation == Operation::None);
}

/// Solves `system` for the right-hand side `b`, or without one for what `x` holds.
template <class T, class I>
void substitute(TracedMatrix<T, I> a, Storage storage, const TriangularSystem& system, const Out<T>& x,
                const In<T>* b = nullptr) {
  a.conjugated = ComplexMatrixValue<T> && system.operation == Operation::ConjugateTranspose;
  const bool lower = (system.triangle == Triangle::Lower) == (system.operation == Operation::None);
  const Direction direction = lower ? Direction::Forward : Direction::Backward;
  if (scatters(storage, system)) {
    if (b) loop("i", 0, a.segments(), [&](const Int& i) { x[i] = (*b)[i]; });
    substituteByColumns(a, direction, system.diagonal, x);
  } else {
    substituteByRows(a, direction, system.diagonal, b ? *b : In<T>(x), x);
  }
}

}  // namespace lcd::solvers
