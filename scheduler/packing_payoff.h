#pragma once

#include "scheduler/scheduler.h"

namespace lcd::scheduler {

/// Whether the expected runs on a GPU repay the packing of an ordered loop, if the alternative is `direct`.
bool packingPays(const Problem& problem, const Schedule& direct);

}  // namespace lcd::scheduler
