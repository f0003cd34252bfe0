#pragma once

#include <vector>

#include "lcd/factorization.h"
#include "solvers/checked_pattern.h"

namespace lcd::solvers {

/// The canonical pattern of a matrix's factors, and where each of its entries starts from.
template <MatrixIndex I>
struct FactorPattern {
  /// `matrix` must be square and store its whole diagonal.
  FactorPattern(const CheckedPattern<I>& matrix, Factorization kind, Ordering ordering);

  Storage storage;
  /// The matrix's number for each segment. Empty in natural order.
  std::vector<I> order;
  std::vector<I> offsets;
  std::vector<I> indices;
  /// The position of each segment's diagonal entry.
  std::vector<I> diagonals;
  /// Entry p is the sum of the matrix's entries `sources[sourceOffsets[p]]` up to `sources[sourceOffsets[p + 1]]`.
  /// Both are empty if the two patterns are the same.
  std::vector<I> sourceOffsets;
  std::vector<I> sources;

 private:
  /// `matrix` has the factors' storage, and its entry p is the caller's `positions[p]`, if there are any.
  void collectEntries(const PatternView<I>& matrix, std::span<const I> positions, Factorization kind);
};

}  // namespace lcd::solvers
