#pragma once

// Views of a graph's shape, from which tiles are made.

#include "dag/graph.h"

namespace lcd::dag {

/// The graph between groups of nodes, which must be numbered in a topological order. It may repeat an edge.
Graph quotient(const Graph& graph, const Groups& groups, std::span<const std::uint32_t> groupOf);

/// The nodes in a topological order that runs across the serial one. On a grid it swaps the slowest and the fastest
/// axis.
Buffer<Ref> crossOrder(const Graph& graph);

/// Where each run of the serial order starts in which the level does not fall far, and where the last one ends.
Buffer<Ref> strandOffsets(std::span<const std::uint32_t> levelOf);

}  // namespace lcd::dag
