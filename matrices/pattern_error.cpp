#include "lcd/pattern_error.h"

#include "matrices/segments.h"

namespace lcd {

using matrices::segmentName;

PatternError PatternError::badEnds(std::int64_t first, std::int64_t last, std::int64_t entries) {
  return {Fault::OutOfRange, std::nullopt, [=](int base) {
            return fmt::format("the offsets run from {} to {}; they must run from {} to the number of entries{}, {}",
                               first + base, last + base, base, base ? " plus 1" : "", entries + base);
          }};
}

PatternError PatternError::badOffsets(Storage storage, std::int64_t segment, std::int64_t begin, std::int64_t end,
                                      std::int64_t entries) {
  return {Fault::OutOfRange, segment, [=](int base) {
            return fmt::format("{} {} (counting from {}) runs from offset {} to {}, in {} entries",
                               segmentName(storage), segment + base, base, begin + base, end + base, entries);
          }};
}

PatternError PatternError::badIndex(Storage storage, std::int64_t segment, std::int64_t index, std::int64_t rows,
                                    std::int64_t cols) {
  return {Fault::OutOfRange, segment, [=](int base) {
            return fmt::format("{} {} (counting from {}) has the index {}, outside a {} by {} matrix",
                               segmentName(storage), segment + base, base, index + base, rows, cols);
          }};
}

PatternError PatternError::noDiagonal(std::int64_t row, std::string_view cure) {
  return {Fault::NoDiagonal, row, [row, cure = std::string(cure)](int base) {
            return fmt::format("row {} (counting from {}) has no diagonal entry{}{}", row + base, base,
                               cure.empty() ? "" : "; ", cure);
          }};
}

}  // namespace lcd
