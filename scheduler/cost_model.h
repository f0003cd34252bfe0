#pragma once

#include "scheduler/chunk_graph.h"

namespace lcd::scheduler {

/// Times in microseconds, for one kind of device.
struct Costs {
  double launch;
  /// From a value's last input to its own publication, within a tile and between tiles.
  double tileHop;
  double globalHop;
  /// What each warp of a block adds to a hop within the tile, by polling.
  double pollingWarp;
  /// Summing a node's lanes: at all, for each halving, and for each term that a lane has in flight.
  double laneSum;
  double laneStep;
  double laneTerm;
  /// A warp's time to load a chunk, and each further batch of its terms.
  double chunkFetch;
  double batchFetch;
  /// What a fetch takes longer once the graph outgrows the cache.
  double cacheBytes;
  double uncachedFetch;
  /// A multiprocessor's time for a chunk, for each of its nodes, and for each step of its terms.
  double chunkIssue;
  double rowIssue;
  double stepIssue;
  /// A multiprocessor's time for a run of neighbouring operands that are not in its tile.
  double remoteRun;
  double tileStart;
  /// Transfers lengthen all waits, which together adds about their own time.
  double bytesPerMicrosecond;
};

const Costs& costsOf(const DeviceFacts& device);

/// Plays a packed schedule through, warp by warp, and gives its time.
double predictMicros(const dag::Dataflow& dataflow, const ChunkGraph& chunks, const Schedule& schedule,
                     const DeviceFacts& device, const Costs& costs);

/// The same, within a factor of 2 if the tiling suits the graph, and without a pass over it.
double estimateMicros(const dag::LeveledDataflow& graph, const Schedule& schedule, const DeviceFacts& device);

}  // namespace lcd::scheduler
