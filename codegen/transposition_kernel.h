#pragma once

// A stable counting sort of a pattern's entries by their index, as one kernel that is launched for each step.

#include <string>

#include "codegen/kernel_variants.h"

namespace lcd::codegen {

enum class TranspositionStep : std::uint8_t { Count, SumParts, Scan, Place, Order };

enum class TranspositionWord : std::uint8_t {
  Step = 3,
  Segments,
  Entries,
  Offsets,
  Indices,
  NewOffsets,
  NewIndices,
  Positions,
  /// Scratch: the positions of each group's entries, in any order.
  Unordered,
  /// Scratch: the flag "a group is too long", then the number of entries in each part of the groups.
  Summary,
  GroupsPerPart,
  End,
};

constexpr int kTranspositionThreads = 256;

std::string generateTranspositionKernel(KernelTarget target, int indexBits);

}  // namespace lcd::codegen
