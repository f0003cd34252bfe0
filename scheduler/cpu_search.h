#pragma once

#include "scheduler/packed_search.h"

namespace lcd::scheduler {

/// The fastest sync-free packed schedule for a CPU, which may be on one thread.
Prediction searchStreams(const Problem& problem, const dag::LeveledDataflow& graph);

}  // namespace lcd::scheduler
