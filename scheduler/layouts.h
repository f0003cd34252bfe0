#pragma once

#include "scheduler/scheduler.h"

namespace lcd::scheduler {

/// A sync-free packed schedule, in terms in which the search can step to its neighbours.
struct Layout {
  /// Whether slabs are cut across.
  bool across = false;
  /// How often the tiles are doubled, or halved, from the size that suits the graph's width.
  int doublings = 0;
  int unroll = 1;
  bool longTail = false;
};

/// Makes schedules from a few cheap statistics of a graph.
class Layouts {
 public:
  Layouts(const Problem& problem, const dag::LeveledDataflow& graph);

  /// The best that can be told without a prediction.
  [[nodiscard]] Layout guess() const;
  [[nodiscard]] Schedule scheduleOf(Layout layout) const;
  [[nodiscard]] std::vector<int> threadCounts(const Schedule& schedule) const;

 private:
  [[nodiscard]] int guessUnroll() const;
  /// How many typical nodes fill a warp.
  [[nodiscard]] double nodesPerChunk(Layout layout) const;
  /// The largest slab in which a level is still about one chunk.
  [[nodiscard]] double slabSize(Layout layout) const;
  [[nodiscard]] Tiling squares(double size) const;
  [[nodiscard]] Tiling pencils(double strandsPerTile) const;
  [[nodiscard]] Schedule untiled(Layout layout) const;

  const DeviceFacts& device_;
  const Options& options_;
  const dag::LeveledDataflow& graph_;
  double nodes_;
  int largest_;
  /// The mean width of a level within a slab, for slabs of doubling sizes.
  std::vector<double> slabWidths_;
  std::vector<int> sampledTerms_;
};

}  // namespace lcd::scheduler
