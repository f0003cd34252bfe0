#pragma once

#include "scheduler/packed_search.h"

namespace lcd::scheduler {

/// The fastest staged schedule, unless the options leave the form free and `packed` is as good.
/// Its substitution takes the tiling of `packed`.
std::optional<Prediction> searchStaged(const Problem& problem, const Prediction& packed);

}  // namespace lcd::scheduler
