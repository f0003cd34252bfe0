#pragma once

#include "dag/chunks.h"

namespace lcd::dag {

/// Tiles as the tasks of CPU threads: each starts when all that it reads from have ended.
struct TileGraph {
  TileGraph(const LeveledDataflow& graph, const Tiling& tiling);

  /// The nodes of each tile, by level.
  Groups tiles;
  Graph producers;
  /// For each tile, its nodes and their operands, and those of the operands that other tiles compute.
  std::vector<std::size_t> work;
  std::vector<std::size_t> imports;
  /// The tiles by the earliest time at which they could start.
  std::vector<std::uint32_t> order;
};

}  // namespace lcd::dag
