#pragma once

#include <optional>

#include "dag/dataflow.h"

namespace lcd::dag {

/// Moves the nodes that depend on coefficients alone into a graph of their own, which need only run at an update. What
/// the other nodes take from it is stored to new constants, after the ones there are. Gives nothing if there are none.
std::optional<Dataflow> hoistFixedNodes(Dataflow& dataflow);

}  // namespace lcd::dag
