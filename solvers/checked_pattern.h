#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "lcd/matrix_view.h"

namespace lcd::solvers {

/// A matrix's pattern, with its offsets and indices known to be in range. The loops alone would miss a bad
/// index in a triangle that they skip, and would take a missing diagonal entry for a zero.
template <MatrixIndex I>
class CheckedPattern {
 public:
  /// With `expected`, a pattern on a GPU is checked there, and fetched only to say what is wrong with it.
  template <class T>
  CheckedPattern(const MatrixView<T, I>& matrix, Device device, Stream stream, std::optional<Diagonal> expected = {})
      : device_(std::move(device)),
        stream_(stream),
        offsets_(matrix.offsets),
        indices_(matrix.indices),
        view_{matrix.rows, matrix.cols, matrix.storage} {
    check(matrix.values.size(), expected);
  }
  CheckedPattern(const CheckedPattern&) = delete;
  CheckedPattern& operator=(const CheckedPattern&) = delete;
  ~CheckedPattern() = default;

  /// On the host if they have been fetched, and else where the caller has them.
  [[nodiscard]] ArrayView<const I> offsets() const { return offsets_; }
  [[nodiscard]] ArrayView<const I> indices() const { return indices_; }
  /// On the host.
  [[nodiscard]] const PatternView<I>& view() const;
  /// Whether each segment is sorted and free of duplicates.
  [[nodiscard]] bool isCanonical() const;

  [[nodiscard]] std::optional<std::int64_t> firstWithoutDiagonal() const;

  void requireSquare(std::string_view purpose) const;
  /// Every segment must store its diagonal entry. `cure` ends the message.
  void requireDiagonal(std::string_view cure = "store one") const;

 private:
  void check(std::size_t values, std::optional<Diagonal> expected);
  [[nodiscard]] bool passesOnDevice(Diagonal expected) const;

  Device device_;
  Stream stream_;
  bool hasDiagonal_ = false;
  mutable ArrayView<const I> offsets_;
  mutable ArrayView<const I> indices_;
  mutable PatternView<I> view_;
  /// Copies of device arrays.
  mutable std::vector<I> fetchedOffsets_;
  mutable std::vector<I> fetchedIndices_;
};

}  // namespace lcd::solvers
