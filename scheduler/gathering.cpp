#include "scheduler/gathering.h"

namespace lcd::scheduler {
namespace {

bool fitsAtOnce(const DeviceFacts& device, const LoopTraits& traits, const Options& options, int lanes) {
  constexpr std::int64_t kThreadsPerMultiprocessor = 1152;
  return traits.tasks * options.expected_columns * lanes <= kThreadsPerMultiprocessor * device.multiprocessors;
}

}  // namespace

/// Gives each task enough lanes to have a mean inner loop in flight at once, and more for the longer ones while all
/// tasks still fit on the device. If they do not, large blocks keep more of their waits in shared memory.
Schedule gatheringInSerialOrder(const DeviceFacts& device, const LoopTraits& traits, const Options& options) {
  constexpr int kUnroll = 4;
  constexpr int kLongLoop = 3;
  Schedule schedule{.protocol = DependenceProtocol::Value,
                    .unroll = options.thread_unroll.value_or(traits.hasLaneLoops ? kUnroll : 1)};
  int& lanes = schedule.lanes_per_task;
  const auto holdsFewerThan = [&](int meanLoops) {
    return traits.hasLaneLoops && lanes < device.lanes &&
           traits.tasks * lanes * schedule.unroll < meanLoops * traits.elements;
  };
  while (holdsFewerThan(1) || (holdsFewerThan(kLongLoop) && fitsAtOnce(device, traits, options, 2 * lanes))) lanes *= 2;
  schedule.threads_per_block = options.threads_per_block.value_or(
      std::max(device.max_threads_per_block / (fitsAtOnce(device, traits, options, lanes) ? 2 : 1), device.lanes));
  return schedule;
}

Schedule gathering(const Problem& problem) {
  constexpr int kThreadsByLevel = 256;
  const auto& [device, options, traits, inspection, runs, staging] = problem;
  Schedule schedule = gatheringInSerialOrder(device, traits, options);
  schedule.by_level =
      traits.hasLevelKernel && repaysLevels(problem) && !fitsAtOnce(device, traits, options, schedule.lanes_per_task);
  if (schedule.by_level)
    schedule.threads_per_block =
        options.threads_per_block.value_or(std::min(kThreadsByLevel, device.max_threads_per_block));
  return schedule;
}

}  // namespace lcd::scheduler
