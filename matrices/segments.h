#pragma once

#include <fmt/core.h>
#include <sys/mman.h>

#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "lcd/error.h"
#include "lcd/sparse_matrix.h"
#include "matrices/parallel_ranges.h"

namespace lcd::matrices {

inline std::string_view segmentName(Storage storage) { return storage == Storage::Csr ? "row" : "column"; }

template <MatrixIndex I>
I checkedEntryCount(std::int64_t entries) {
  if (!std::in_range<I>(entries))
    throw InputError(fmt::format("a matrix with {} entries or more needs 64-bit indices", entries));
  return static_cast<I>(entries);
}

/// Calls `visit(index, value)` for the entries of one segment, in stored order.
template <MatrixValue T, MatrixIndex I, class Visit>
void forEachInSegment(const SparseMatrix<T, I>& matrix, I segment, const Visit& visit) {
  for (I p = matrix.offsets[segment], end = matrix.offsets[segment + 1]; p < end; ++p)
    visit(matrix.indices[p], matrix.values[p]);
}

/// Calls `visit(row, col, value)` for every entry, in stored order.
template <MatrixValue T, MatrixIndex I, class Visit>
void forEachEntry(const SparseMatrix<T, I>& matrix, const Visit& visit) {
  const bool byRow = matrix.storage == Storage::Csr;
  for (I segment = 0; segment < matrix.segments(); ++segment)
    forEachInSegment(matrix, segment,
                     [&](I index, T value) { visit(byRow ? segment : index, byRow ? index : segment, value); });
}

/// Asks for huge pages too, since page faults are most of the cost of making a large matrix.
template <class Element>
void reserveArray(std::vector<Element>& array, std::size_t size) {
  constexpr std::size_t kHugePage = 2 << 20;
  array.reserve(size);
  void* start = array.data();
  std::size_t bytes = size * sizeof(Element);
  if (std::align(kHugePage, kHugePage, start, bytes)) madvise(start, bytes - bytes % kHugePage, MADV_HUGEPAGE);
}

/// Given each segment's length in `offsets[segment + 1]`, completes the offsets and makes room for the entries.
template <MatrixValue T, MatrixIndex I>
void allocateFromLengths(SparseMatrix<T, I>& matrix) {
  std::int64_t total = 0;
  for (I& offset : matrix.offsets) {
    total += offset;
    offset = checkedEntryCount<I>(total);
  }
  // Both first, so that a lack of memory shows before any is touched.
  reserveArray(matrix.indices, total);
  reserveArray(matrix.values, total);
  matrix.indices.resize(total);
  matrix.values.resize(total);
}

/// Builds a matrix one segment at a time, on all cores. `list(segment, emit)` calls `emit(index, value)` for each entry
/// of the segment. It runs twice: to count, then to fill.
template <MatrixValue T, MatrixIndex I, class List>
SparseMatrix<T, I> gatherSegments(I rows, I cols, Storage storage, const List& list) {
  SparseMatrix<T, I> result{.rows = rows, .cols = cols, .storage = storage};
  result.offsets.resize(std::int64_t{result.segments()} + 1);
  forEachRange(result.segments(), [&](I first, I last) {
    for (I segment = first; segment < last; ++segment) {
      I length = 0;
      list(segment, [&](I, T) { ++length; });
      result.offsets[segment + 1] = length;
    }
  });
  allocateFromLengths(result);
  forEachRange(result.segments(), [&](I first, I last) {
    I* nextIndex = result.indices.data() + result.offsets[first];
    T* nextValue = result.values.data() + result.offsets[first];
    for (I segment = first; segment < last; ++segment)
      list(segment, [&](I index, T value) {
        *nextIndex++ = index;
        *nextValue++ = value;
      });
  });
  return result;
}

/// Builds a matrix from entries in any order, which each segment keeps. `list(emit)` calls `emit(row, col, value)` for
/// each entry. It runs twice: to count, then to fill.
template <MatrixValue T, MatrixIndex I, class List>
SparseMatrix<T, I> scatterEntries(I rows, I cols, Storage storage, const List& list) {
  SparseMatrix<T, I> result{.rows = rows, .cols = cols, .storage = storage};
  const bool byRow = storage == Storage::Csr;
  result.offsets.resize(std::int64_t{result.segments()} + 1);
  list([&](I row, I col, T) { ++result.offsets[(byRow ? row : col) + 1]; });
  allocateFromLengths(result);
  std::vector<I> next = result.offsets;
  list([&](I row, I col, T value) {
    const I position = next[byRow ? row : col]++;
    result.indices[position] = byRow ? col : row;
    result.values[position] = value;
  });
  return result;
}

/// Lists a segment as `gatherSegments` expects: the entries whose index passes `keep`, with `diagonal` in its sorted
/// place instead of whatever is stored there.
template <MatrixValue T, MatrixIndex I, class Keep, class Emit>
void listWithDiagonal(const SparseMatrix<T, I>& matrix, I segment, T diagonal, const Keep& keep, const Emit& emit) {
  bool pending = segment < matrix.indexLimit();
  forEachInSegment(matrix, segment, [&](I index, T value) {
    if (index >= segment && std::exchange(pending, false)) emit(segment, diagonal);
    if (index != segment && keep(index)) emit(index, value);
  });
  if (pending) emit(segment, diagonal);
}

}  // namespace lcd::matrices
