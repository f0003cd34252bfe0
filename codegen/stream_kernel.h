#pragma once

#include "codegen/abi.h"

namespace lcd::codegen {

/// The words of the CPU's sync-free packed kernel. `End` is the number of tiles.
enum class StreamWord : std::uint8_t {
  Order = static_cast<int>(KernelWord::First),
  Tiles = 6,
  Runs,
  Indices,
  Coefficients = static_cast<int>(PackedWord::Coefficients),
  Constants = static_cast<int>(PackedWord::Constants),
  /// For each tile, one more than the number of the last run that finished it.
  Flags = static_cast<int>(PackedWord::GlobalSlots),
  Slots = 16,
  Producers,
  Checks,
};

}  // namespace lcd::codegen
