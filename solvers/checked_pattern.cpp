#include "solvers/checked_pattern.h"

#include <fmt/core.h>
#include <tbb/blocked_range.h>
#include <tbb/parallel_reduce.h>

#include <algorithm>
#include <optional>

#include "lcd/matrix_operations.h"
#include "lcd/pattern_error.h"
#include "solvers/loop_options.h"

namespace lcd::solvers {
namespace {

template <class I>
std::span<const I> onHost(ArrayView<const I> array, std::vector<I>& copy, const Device& device, Stream stream) {
  if (array.size() == 0) return {};
  if (!array.data()) throw InputError(fmt::format("an array of {} offsets or indices is null", array.size()));
  if (!array.onDevice()) return {array.data(), array.size()};
  copy.resize(array.size());
  device.copy(copy.data(), array.data(), array.size() * sizeof(I), stream);
  return copy;
}

/// The first segment s for which `holds(s, its indices)`.
template <class I>
std::optional<std::int64_t> firstSegment(const PatternView<I>& pattern, const auto& holds) {
  constexpr std::size_t kSegmentsPerTask = 4096;
  const std::int64_t none = std::ssize(pattern.offsets) - 1;
  const std::int64_t first = tbb::parallel_reduce(
      tbb::blocked_range<std::int64_t>(0, none, kSegmentsPerTask), none,
      [&](const auto& range, std::int64_t found) {
        for (std::int64_t s = range.begin(); s < std::min(range.end(), found); ++s)
          if (holds(s, pattern.segment(s))) return s;
        return found;
      },
      std::ranges::min);
  return first == none ? std::nullopt : std::optional(first);
}

/// Fails for every pattern that the checks on the host would refuse, and for a few that it would take long to be sure
/// of.
template <class I>
void screen(const Pattern<I>& offsets, const Pattern<I>& indices, const Int& indexLimit, Diagonal expected) {
  constexpr int kLongestSearch = 4096;
  const Int segments = offsets.size() - 1;
  loop("k", 0, max(segments, indices.size()), [&](const Int& k) {
    when(k < indices.size(), [&] { require(indices[k] >= 0 && indices[k] < indexLimit, "bad index", k); });
    when(k < segments, [&] {
      const Int first = offsets[k];
      const Int end = offsets[k + 1];
      require(first <= end && (k > 0 || first == 0) && (k + 1 < segments || end == indices.size()), "bad offset", k);
      if (expected == Diagonal::Unit) return;
      Int position = end - 1;
      when(indices[position] != k, [&] {
        position = first;
        loopWhile([&] { return position < min(end, first + kLongestSearch) - 1 && indices[position] != k; },
                  [&] { ++position; });
      });
      require(first < end && indices[position] == k, "no diagonal", k);
    });
  });
}

}  // namespace

template <MatrixIndex I>
void CheckedPattern<I>::check(std::size_t values, std::optional<Diagonal> expected) {
  if (expected && values == indices_.size() && passesOnDevice(*expected)) {
    hasDiagonal_ = expected == Diagonal::Stored;
    return;
  }
  // An empty matrix may come with null arrays.
  if (offsets_.size() == 0 && view_.rows == 0) offsets_ = fetchedOffsets_ = {0};
  validate(view(), values);
}

template <MatrixIndex I>
bool CheckedPattern<I>::passesOnDevice(Diagonal expected) const {
  const auto [segments, indexLimit] =
      view_.storage == Storage::Csr ? std::pair(view_.rows, view_.cols) : std::pair(view_.cols, view_.rows);
  if (device_.facts().lanes == 1 || !offsets_.onDevice() || !indices_.onDevice() || segments <= 0 || indexLimit <= 0 ||
      std::cmp_not_equal(offsets_.size() - 1, segments))
    return false;
  try {
    parallelOnce([&](const Pattern<I>& offsets, const Pattern<I>& indices,
                     const Int& limit) { screen(offsets, indices, limit, expected); },
                 {.form = Form::Direct, .device = device_}, expected)(stream_, offsets_, indices_, indexLimit);
    return true;
  } catch (const LoopFailure&) {
    return false;
  } catch (const InputError&) {
    return false;
  }
}

template <MatrixIndex I>
const PatternView<I>& CheckedPattern<I>::view() const {
  offsets_ = view_.offsets = onHost(offsets_, fetchedOffsets_, device_, stream_);
  indices_ = view_.indices = onHost(indices_, fetchedIndices_, device_, stream_);
  return view_;
}

template <MatrixIndex I>
bool CheckedPattern<I>::isCanonical() const {
  return !firstSegment(view(), [](std::int64_t, std::span<const I> indices) {
    return std::ranges::adjacent_find(indices, std::greater_equal{}) != indices.end();
  });
}

template <MatrixIndex I>
void CheckedPattern<I>::requireSquare(std::string_view purpose) const {
  if (view_.rows != view_.cols)
    throw InputError(
        fmt::format("{} needs a square matrix, and this one is {} by {}", purpose, view_.rows, view_.cols));
}

template <MatrixIndex I>
std::optional<std::int64_t> CheckedPattern<I>::firstWithoutDiagonal() const {
  if (hasDiagonal_) return std::nullopt;
  return firstSegment(view(), [](std::int64_t s, std::span<const I> indices) {
    return std::ranges::find(indices, s) == indices.end();
  });
}

template <MatrixIndex I>
void CheckedPattern<I>::requireDiagonal(std::string_view cure) const {
  if (const auto row = firstWithoutDiagonal()) throw PatternError::noDiagonal(*row, cure);
}

template class CheckedPattern<std::int32_t>;
template class CheckedPattern<std::int64_t>;

}  // namespace lcd::solvers
