#pragma once

#include "scheduler/chunk_graph.h"

namespace lcd::scheduler {

/// Times in microseconds, for one kind of device.
struct Costs {
  double launch;
  /// From a value's last input to its own publication, within a tile and between tiles.
  double tileHop;
  double globalHop;
  /// A warp's time to load a chunk, and each further batch of its terms.
  double chunkFetch;
  double batchFetch;
  /// A multiprocessor's time for a chunk, and for each step of its terms.
  double chunkIssue;
  double stepIssue;
  /// Each halving in the sum over a node's lanes.
  double laneStep;
  /// What each warp of a block adds to a hop within the tile, by polling.
  double pollingWarp;
  double tileStart;
  /// A multiprocessor's time for an operand that is not in its tile.
  double remoteOperand;
  double bytesPerMicrosecond;
  /// What a fetch takes longer once the graph outgrows the cache.
  double cacheBytes;
  double uncachedFetch;
};

const Costs& costsOf(const DeviceFacts& device);

/// Plays a packed schedule through, warp by warp, and gives its time.
double predictMicros(const dag::Dataflow& dataflow, const ChunkGraph& chunks, const Schedule& schedule,
                     const DeviceFacts& device);

}  // namespace lcd::scheduler
