#pragma once

// Stable counting sorts of entries by their keys, as one kernel that is launched for each step.

#include <string>

#include "codegen/kernel_variants.h"

namespace lcd::codegen {

enum class SortStep : std::uint8_t {
  /// These two turn the counters into their running sums.
  SumParts,
  Scan,
  /// A transposition has a counter for each key. Its last step takes the square of a group's length.
  CountKeys,
  PlaceKeys,
  OrderGroups,
  /// A pass of a radix sort has a counter for each digit and warp, and takes groups of any length.
  CountDigits,
  PlaceDigits,
};

enum class SortWord : std::uint8_t {
  Step = 3,
  Entries,
  Keys,
  Counters,
  CounterCount,
  CountersPerPart,
  /// Scratch: the flag "a group is too long", then the sum of each part of the counters.
  Summary,
  /// The positions of the entries before the last step or pass, and after it. Null for the first pass.
  Unordered,
  Positions,
  /// Of a transposition: the segments that the entries lie in, and each sorted entry's segment.
  Segments,
  Offsets,
  NewIndices,
  /// Of a radix pass: the bits below its digit, and where each entry went.
  Shift,
  Ranks,
  End,
};

constexpr int kSortThreads = 256;
constexpr int kDigitBits = 8;

std::string generateSortKernel(KernelTarget target, int indexBits);

}  // namespace lcd::codegen
