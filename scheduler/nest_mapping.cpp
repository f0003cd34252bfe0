#include "scheduler/nest_mapping.h"

#include <algorithm>
#include <bit>

#include "scheduler/scheduler.h"

namespace lcd::scheduler {
namespace {

using Kind = dag::NestShape::Kind;

constexpr int kThreads = 256;
constexpr std::int64_t kResidentThreads = 2048;
/// Several waves of blocks even out their ends, and still leave a reduction few results to combine.
constexpr std::int64_t kWaves = 4;
constexpr std::int64_t kMaxBlocks = (std::int64_t{1} << 31) - 1;
constexpr int kMaxUnroll = 32;
/// Iterations that are worth waking a CPU thread for. A scan's tile of this size also stays in its cache.
constexpr std::int64_t kWorkPerCpuTile = 1 << 15;

std::int64_t divideUp(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }
int powerOfTwo(std::int64_t most, int limit) {
  return static_cast<int>(std::bit_floor<std::uint64_t>(std::clamp<std::int64_t>(most, 1, limit)));
}

NestMapping onCpu(const dag::NestShape& shape, const DeviceFacts& device) {
  std::int64_t tile = divideUp(kWorkPerCpuTile, shape.innerTrips);
  if (device.multiprocessors == 1) tile = shape.tasks;
  if (shape.kind != Kind::Scan) tile = std::max(tile, divideUp(shape.tasks, kWaves * device.multiprocessors));
  return {.blocks = divideUp(shape.tasks, tile), .tileSize = tile};
}

/// A lane gets about 6 iterations, and fewer while the device has idle lanes.
void shareInnerLoops(const dag::NestShape& shape, std::int64_t residentThreads, int warp, NestMapping& mapping) {
  constexpr int kTripsPerLane = 6;
  const std::int64_t idle = residentThreads / shape.tasks / 2;
  mapping.lanesPerTask =
      shape.innerTrips >= mapping.threads && idle >= warp
          ? mapping.threads
          : powerOfTwo(std::max(shape.innerTrips / kTripsPerLane + 1, std::min(idle, 2 * shape.innerTrips)), warp);
  mapping.innerUnroll = shape.innerTrips / mapping.lanesPerTask >= kTripsPerLane ? 8 : 4;
  mapping.defersTasks = shape.mayDeferTasks && mapping.lanesPerTask < mapping.threads && shape.innerTrips < kThreads;
}

/// Enough bytes in flight to hide the latency of memory, or for a scan its wait for earlier tiles, as long as the
/// device has work. Blocks that combine their results are better few than many.
int unrollFor(const dag::NestShape& shape, std::int64_t residentThreads) {
  const int bytesPerThread = shape.kind == Kind::Map ? 64 : shape.kind == Kind::Reduction ? 128 : 512;
  const std::int64_t threads = shape.kind == Kind::Map ? residentThreads : residentThreads / 4;
  const int bytesPerTask = std::max({shape.bytes, 16, 16 * shape.fields});
  return powerOfTwo(std::min<std::int64_t>(shape.tasks / threads, bytesPerThread / bytesPerTask), kMaxUnroll);
}

}  // namespace

bool allowsParallelForm(const Options& options) {
  const bool isFree = !asksForParallelTasks(options) && options.thread_map.empty() && !options.n_warp &&
                      !options.scheduler && !options.validate_dag_endpoints;
  if (options.form == Form::Parallel && !isFree)
    throw InputError(
        "the parallel form has no graph and picks its own lanes, so it takes none of execution_mode, "
        "dependence_protocol, thread_map, n_warp, scheduler and validate_dag_endpoints");
  return isFree && (options.form == Form::Auto || options.form == Form::Parallel);
}

NestMapping mapNest(const dag::NestShape& shape, const DeviceFacts& device, const Options& options) {
  if (device.lanes == 1) return onCpu(shape, device);
  NestMapping mapping{.threads = options.threads_per_block.value_or(kThreads)};
  checkBlock(mapping.threads, device);
  const std::int64_t resident = kResidentThreads * device.multiprocessors;
  if (shape.sharedDepth > 0)
    shareInnerLoops(shape, resident, device.lanes, mapping);
  else if (!shape.hasInnerLoops)
    mapping.unroll = unrollFor(shape, resident);
  // Unrolled code takes all the registers that it may have.
  if (mapping.unroll * mapping.innerUnroll > 1)
    mapping.residentBlocks = std::max(1, (mapping.unroll == kMaxUnroll ? 512 : 1024) / mapping.threads);
  mapping.tileSize = std::int64_t{mapping.threads} / mapping.lanesPerTask * mapping.unroll;
  mapping.blocks = std::min(divideUp(shape.tasks, mapping.tileSize),
                            shape.kind == Kind::Reduction ? kWaves * resident / mapping.threads : kMaxBlocks);
  return mapping;
}

}  // namespace lcd::scheduler
