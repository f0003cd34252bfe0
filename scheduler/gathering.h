#pragma once

// Direct schedules for tasks that wait for each other's values and share the warps of a GPU.

#include "scheduler/scheduler.h"

namespace lcd::scheduler {

/// Finding the levels takes about one run on one column.
inline bool repaysLevels(const Problem& problem) {
  constexpr std::int64_t kRuns = 4;
  return problem.expectedRuns > (kRuns - 1) / problem.options.expected_columns;
}

Schedule gatheringInSerialOrder(const DeviceFacts& device, const LoopTraits& traits, const Options& options);

/// A rough time for one run. The loop needs a level kernel.
double gatheringMicros(const Problem& problem, const Schedule& schedule);

/// Tasks in serial order overlap only as far as the device holds them at once. If it cannot hold them all, and the runs
/// repay it, they go by level.
Schedule gathering(const Problem& problem);

}  // namespace lcd::scheduler
