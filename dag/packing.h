#pragma once

#include "dag/chunks.h"
#include "dag/packed_layout.h"

namespace lcd::dag {

/// A graph laid out in execution order.
struct Packed {
  Buffer<PackedChunk> chunks;
  /// Where the chunks of each tile (sync-free) or level (wavefront) start, and where the last one's end.
  std::vector<std::uint32_t> chunkOffsets;
  Buffer<std::uint32_t> indices;
  /// The element that belongs at each place of the coefficient stream, or `kNone`.
  Buffer<Ref> coefficients;
  std::size_t tileSlots = 0;
  std::size_t globalSlots = 0;
};

Packed pack(const LeveledDataflow& graph, const Chunks& chunks, const Schedule& schedule);

}  // namespace lcd::dag
