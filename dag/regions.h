#pragma once

#include "dag/graph.h"

namespace lcd::dag {

/// Halves the serial order up to `cuts` times over, wherever a large share of the values is live at once. That is so
/// between a forward and a backward sweep, and all along a graph whose edges are long. Gives the regions' bounds.
std::vector<Ref> cutIntoRegions(const Graph& graph, int cuts);

/// The order in which staging sees a graph: by region, and by level within it.
struct Regions {
  Regions(const Graph& graph, int cuts);

  /// Each region is a range of nodes, and the same range of positions.
  std::vector<Ref> bounds;
  /// The nodes of each level, whose `items` give the node at each position.
  Groups levels;
  std::vector<std::uint32_t> positionOf;
};

}  // namespace lcd::dag
