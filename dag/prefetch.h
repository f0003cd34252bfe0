#pragma once

#include "dag/graph.h"

namespace lcd::dag {

/// The nodes of a chunk lie far apart in serial order. This overlaps the cache misses of a pass over their inputs.
inline void prefetchInputs(const Graph& graph, std::span<const Ref> nodes) {
  for (const Ref node : nodes) {
    __builtin_prefetch(graph.inputs.data() + graph.offsets[node]);
    __builtin_prefetch(graph.inputs.data() + graph.offsets[node + 1]);
  }
}

}  // namespace lcd::dag
