#pragma once

#include "dag/nest_shape.h"
#include "lcd/options.h"

namespace lcd::scheduler {

/// How one loop of the parallel form is spread over a device.
struct NestMapping {
  int threads = 1;
  /// The blocks that should fit on a multiprocessor, which bounds their registers.
  int residentBlocks = 1;
  /// A power of two up to a warp, or the whole block.
  int lanesPerTask = 1;
  /// The tasks, and the iterations of a shared loop, that a thread has in flight.
  int unroll = 1;
  int innerUnroll = 1;
  bool defersTasks = false;
  std::int64_t blocks = 1;
  /// The tasks that a block takes at a time.
  std::int64_t tileSize = 1;
};

/// Whether the options leave room for the parallel form. Throws if they name it, and also contradict it.
bool allowsParallelForm(const Options& options);

NestMapping mapNest(const dag::NestShape& shape, const DeviceFacts& device, const Options& options);

}  // namespace lcd::scheduler
