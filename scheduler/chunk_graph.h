#pragma once

#include "dag/chunks.h"

namespace lcd::scheduler {

/// A layout, reduced to what decides its time: for each chunk, the few chunks that it is likely to wait for longest.
/// It is made on all cores, and is small enough to be played through many times on one.
struct ChunkGraph {
  /// A chunk's number, or `dag::kNone`.
  using Producer = std::uint32_t;

  struct Entry {
    Producer lastInTile;
    /// Of other tiles: the one of the highest level, and the one that comes last.
    Producer deepestRemote;
    Producer lastRemote;
    /// The deepest that must arrive before the lanes are summed.
    Producer beforeSum;
    /// How many runs of neighbouring values its operands from other tiles form.
    std::uint16_t remoteRuns;
    std::uint16_t steps;
    std::uint8_t rows;
    std::uint8_t logWidth;
  };

  ChunkGraph(const dag::LeveledDataflow& graph, const dag::Chunks& chunks);

  [[nodiscard]] std::size_t tiles() const { return tileOffsets.size() - 1; }

  dag::Buffer<Entry> entries;
  std::vector<std::uint32_t> tileOffsets{0};
  std::size_t largestTile = 1;
};

}  // namespace lcd::scheduler
