#pragma once

#include "runtime/executor.h"

namespace lcd::runtime {

/// A sync-free packed graph on a CPU, with its streams in the plan's workspace.
struct StreamGraph {
  static bool suits(const Schedule& schedule, const DeviceFacts& device) {
    return device.lanes == 1 && schedule.form == Form::Packed && schedule.mode == ExecutionMode::SyncFree;
  }

  StreamGraph(const Planning& planning, const dag::LeveledDataflow& graph, const Tiling& tiling);

  /// All but the coefficients, constants, tickets and flags.
  WordList words;
  std::size_t flagBytes;
  int indexBytes;
  std::int64_t threads;
  /// The element that belongs at each place of the coefficient stream.
  dag::Buffer<dag::Ref> coefficients;
  std::vector<Placement::Tile> placed;
  std::size_t validatedEdges = 0;
};

}  // namespace lcd::runtime
