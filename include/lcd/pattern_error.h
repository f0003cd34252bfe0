#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "lcd/error.h"
#include "lcd/sparse_matrix.h"

namespace lcd {

/// A fault in a matrix's offsets or indices. `what()` counts from 0.
class PatternError : public InputError {
 public:
  enum class Fault : std::uint8_t { OutOfRange, NoDiagonal };

  [[nodiscard]] static PatternError badEnds(std::int64_t first, std::int64_t last, std::int64_t entries);
  [[nodiscard]] static PatternError badOffsets(Storage storage, std::int64_t segment, std::int64_t begin,
                                               std::int64_t end, std::int64_t entries);
  [[nodiscard]] static PatternError badIndex(Storage storage, std::int64_t segment, std::int64_t index,
                                             std::int64_t rows, std::int64_t cols);
  [[nodiscard]] static PatternError noDiagonal(std::int64_t row, std::string_view cure = {});

  [[nodiscard]] Fault fault() const { return fault_; }
  /// The first bad row, or under CSC column, if the fault lies in one.
  [[nodiscard]] std::optional<std::int64_t> segment() const { return segment_; }
  /// The message for a caller whose offsets and indices start at `base`.
  [[nodiscard]] std::string countingFrom(int base) const { return wording_(base); }

 private:
  PatternError(Fault fault, std::optional<std::int64_t> segment, std::function<std::string(int base)> wording)
      : InputError(wording(0)), fault_(fault), segment_(segment), wording_(std::move(wording)) {}

  Fault fault_;
  std::optional<std::int64_t> segment_;
  std::function<std::string(int base)> wording_;
};

}  // namespace lcd
