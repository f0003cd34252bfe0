#include "scheduler/gathering.h"

#include <cmath>

namespace lcd::scheduler {
namespace {

/// In microseconds on an H100: a level in serial order, and one when tasks are sorted.
constexpr double kSerialLevel = 0.45;
constexpr double kSortedLevel = 0.9;
/// Sorted tasks scatter their accesses, and the columns of one task do not.
constexpr double kElement = 0.000025;
constexpr double kScatteredElement = 0.000038;
constexpr double kCoalescedElement = 0.000006;
constexpr double kCoalescedTask = 0.000033;
constexpr double kColumnsOfALaunch = 32;

/// How many times the tasks fill the device.
double fillings(const DeviceFacts& device, const LoopTraits& traits, const Options& options, int lanes) {
  constexpr double kThreadsPerMultiprocessor = 1152;
  return static_cast<double>(traits.tasks) * options.expected_columns * lanes /
         (kThreadsPerMultiprocessor * device.multiprocessors);
}

}  // namespace

/// Gives each task enough lanes to have a mean inner loop in flight at once, and more for the longer ones while all
/// tasks still fit on the device. If they do not, large blocks keep more of their waits in shared memory.
Schedule gatheringInSerialOrder(const DeviceFacts& device, const LoopTraits& traits, const Options& options) {
  constexpr int kUnroll = 4;
  constexpr int kLongLoop = 3;
  Schedule schedule{.protocol = DependenceProtocol::Value,
                    .unroll = options.thread_unroll.value_or(traits.hasLaneLoops ? kUnroll : 1)};
  while (!options.thread_unroll && options.expected_columns > 1 && schedule.unroll > 1 &&
         traits.tasks * (schedule.unroll / 2) >= traits.elements - 1)
    schedule.unroll /= 2;
  int& lanes = schedule.lanes_per_task;
  const auto fit = [&](int lanesOfTask) { return fillings(device, traits, options, lanesOfTask) <= 1; };
  const auto holdsFewerThan = [&](int meanLoops) {
    return traits.hasLaneLoops && lanes < device.lanes &&
           traits.tasks * lanes * schedule.unroll < meanLoops * traits.elements;
  };
  // Columns keep the lanes busy by themselves.
  while ((holdsFewerThan(1) && options.expected_columns == 1) || (holdsFewerThan(kLongLoop) && fit(2 * lanes)))
    lanes *= 2;
  schedule.threads_per_block =
      options.threads_per_block.value_or(std::max(device.max_threads_per_block / (fit(lanes) ? 2 : 1), device.lanes));
  return schedule;
}

double gatheringMicros(const Problem& problem, const Schedule& schedule) {
  // A filling meets only some of the levels.
  constexpr double kShareOfLevels = 0.6;
  const auto levels = static_cast<double>(problem.inspection.taskLevels());
  const double columns = problem.options.expected_columns;
  const auto elements = static_cast<double>(problem.traits.elements);
  const double ofColumn = kCoalescedElement * elements + kCoalescedTask * static_cast<double>(problem.traits.tasks);
  const double work = (schedule.by_level ? kScatteredElement : kElement) * elements + (columns - 1) * ofColumn;
  const double passes = fillings(problem.device, problem.traits, problem.options, schedule.lanes_per_task);
  const double level = schedule.by_level ? kSortedLevel * std::ceil(columns / kColumnsOfALaunch)
                                         : kSerialLevel * std::max(kShareOfLevels * passes, 1.0);
  return std::hypot(level * levels, work);
}

Schedule gathering(const Problem& problem) {
  constexpr int kThreadsByLevel = 128;
  const auto& [device, options, traits, inspection, runs, staging] = problem;
  Schedule inOrder = gatheringInSerialOrder(device, traits, options);
  if (!traits.hasLevelKernel || !repaysLevels(problem) ||
      fillings(device, traits, options, inOrder.lanes_per_task) <= 1)
    return inOrder;
  Schedule sorted = inOrder;
  sorted.by_level = true;
  sorted.threads_per_block =
      options.threads_per_block.value_or(std::min(kThreadsByLevel, device.max_threads_per_block));
  const bool pays =
      options.expected_columns > 1 || gatheringMicros(problem, sorted) < gatheringMicros(problem, inOrder);
  return pays ? sorted : inOrder;
}

}  // namespace lcd::scheduler
