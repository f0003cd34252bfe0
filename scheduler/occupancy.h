#pragma once

// What a packed kernel's registers and shared memory allow on a device.

#include "dag/dataflow.h"

namespace lcd::scheduler {

int halfBlock(const DeviceFacts& device);
int maxTileCapacity(const DeviceFacts& device, const dag::Dataflow& dataflow);

/// What a lane holds beyond the usual tail.
inline int termsInFlight(const Schedule& schedule) {
  return schedule.unroll + std::max(schedule.tail - dag::kUsualTail, 0);
}

/// The threads that a multiprocessor can hold without their operands spilling from registers.
int residentThreads(const DeviceFacts& device, const dag::Dataflow& dataflow, int termsInFlight);

bool spillsInAnyBlock(const dag::Dataflow& dataflow, int termsInFlight);

/// The number of threads that the kernel's registers must leave room for. A block that has a multiprocessor to itself
/// may as well use them all.
int launchBound(const DeviceFacts& device, const dag::Dataflow& dataflow, const Schedule& schedule, std::size_t tiles);

}  // namespace lcd::scheduler
