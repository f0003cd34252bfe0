#include <algorithm>
#include <atomic>

#include "lcd/matrix_operations.h"
#include "lcd/pattern_error.h"
#include "matrices/segments.h"
#include "matrices/value_types.h"

namespace lcd {
namespace {

using namespace matrices;

/// The index of a place that summing duplicates left unused.
constexpr int kVacant = -1;

template <MatrixValue T, MatrixIndex I>
bool isSegmentCanonical(const SparseMatrix<T, I>& matrix, I segment) {
  const I* end = matrix.indices.data() + matrix.offsets[segment + 1];
  return std::adjacent_find(matrix.indices.data() + matrix.offsets[segment], end, std::greater_equal{}) == end;
}

/// Sorts segments in place, and keeps its buffers from one to the next.
template <MatrixValue T, MatrixIndex I>
class SegmentSorter {
 public:
  /// Returns whether the segment had duplicates, and so now ends in vacant places.
  bool sortAndSum(SparseMatrix<T, I>& matrix, I segment) {
    const I begin = matrix.offsets[segment];
    const I end = matrix.offsets[segment + 1];
    values_.assign(matrix.values.begin() + begin, matrix.values.begin() + end);
    order_.clear();
    for (I p = begin; p < end; ++p) order_.emplace_back(matrix.indices[p], p - begin);
    std::sort(order_.begin(), order_.end());

    I next = begin;
    for (const auto& [index, place] : order_) {
      if (next > begin && matrix.indices[next - 1] == index) {
        matrix.values[next - 1] += values_[place];
      } else {
        matrix.indices[next] = index;
        matrix.values[next++] = values_[place];
      }
    }
    std::fill(matrix.indices.begin() + next, matrix.indices.begin() + end, kVacant);
    return next < end;
  }

 private:
  std::vector<T> values_;
  /// Each entry's index and its place in `values_`.
  std::vector<std::pair<I, I>> order_;
};

}  // namespace

template <class I>
void validate(const PatternView<I>& pattern, std::size_t values) {
  const auto& [rows, cols, storage, offsets, indices] = pattern;
  if (rows < 0 || cols < 0) throw InputError(fmt::format("a matrix cannot be {} by {}", rows, cols));
  checkedEntryCount<I>(std::ssize(indices));
  const std::string_view name = segmentName(storage);
  const auto [segments, indexLimit] = storage == Storage::Csr ? std::pair(rows, cols) : std::pair(cols, rows);
  if (std::ssize(offsets) - 1 != segments)
    throw InputError(fmt::format("{} {}s need one offset more than that, not {}", segments, name, offsets.size()));
  if (values != indices.size())
    throw InputError(fmt::format("there are {} indices but {} values", indices.size(), values));
  if (offsets.front() != 0 || offsets.back() != std::ssize(indices))
    throw PatternError::badEnds(offsets.front(), offsets.back(), std::ssize(indices));
  for (std::int64_t segment = 0; segment < segments; ++segment) {
    if (offsets[segment + 1] < offsets[segment] || offsets[segment + 1] > offsets.back())
      throw PatternError::badOffsets(storage, segment, offsets[segment], offsets[segment + 1], offsets.back());
    for (const I index : pattern.segment(segment))
      if (index < 0 || index >= indexLimit) throw PatternError::badIndex(storage, segment, index, rows, cols);
  }
}

template <class T, class I>
void validate(const SparseMatrix<T, I>& matrix) {
  validate(patternOf(matrix), matrix.values.size());
}

template <class T, class I>
bool isCanonical(const SparseMatrix<T, I>& matrix) {
  for (I segment = 0; segment < matrix.segments(); ++segment)
    if (!isSegmentCanonical(matrix, segment)) return false;
  return true;
}

template <class T, class I>
void canonicalize(SparseMatrix<T, I>& matrix) {
  std::atomic<bool> hasVacancies = false;
  forEachRange(matrix.segments(), [&](I first, I last) {
    SegmentSorter<T, I> sorter;
    for (I segment = first; segment < last; ++segment)
      if (!isSegmentCanonical(matrix, segment) && sorter.sortAndSum(matrix, segment) && !hasVacancies)
        hasVacancies = true;
  });
  if (!hasVacancies) return;
  matrix = gatherSegments<T>(matrix.rows, matrix.cols, matrix.storage, [&](I segment, const auto& emit) {
    forEachInSegment(matrix, segment, [&](I index, T value) {
      if (index != kVacant) emit(index, value);
    });
  });
}

#define LCD_INSTANTIATE(T, I)                           \
  template void validate(const SparseMatrix<T, I>&);    \
  template bool isCanonical(const SparseMatrix<T, I>&); \
  template void canonicalize(SparseMatrix<T, I>&);
LCD_FOR_EACH_VALUE_AND_INDEX(LCD_INSTANTIATE)
template void validate(const PatternView<std::int32_t>&, std::size_t);
template void validate(const PatternView<std::int64_t>&, std::size_t);

}  // namespace lcd
