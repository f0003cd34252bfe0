#pragma once

// A chunk is a warp's work: nodes of one kind, level and tile, each on a power of two of lanes.

#include "dag/dataflow.h"
#include "dag/tiles.h"

namespace lcd::dag {

/// A dataflow graph with what every schedule of it needs.
struct LeveledDataflow {
  explicit LeveledDataflow(Dataflow built) : dataflow(std::move(built)) {}
  LeveledDataflow(const LeveledDataflow&) = delete;

  Dataflow dataflow;
  Levels levels{dataflow.graph};
  Tiler tiler{dataflow.graph, levels};
};

struct Chunk {
  /// The position of its first node in execution order.
  std::uint32_t first;
  /// Terms that each lane takes in turn, not counting the tail.
  std::uint16_t steps;
  std::uint8_t kind;
  std::uint8_t rows;
  std::uint8_t logWidth;
  std::uint8_t tail;
};

struct Chunks {
  /// The nodes of each tile, in execution order.
  Groups tiles;
  std::vector<std::vector<Chunk>> ofTile;
  Buffer<std::uint32_t> positionOf;
};

/// An empty chunk for nodes of up to that many terms.
Chunk shapeFor(int terms, const Schedule& schedule, int lanes);

Chunks formChunks(const LeveledDataflow& graph, const Schedule& schedule, int lanes);

}  // namespace lcd::dag
