#pragma once

#include "codegen/folds.h"
#include "codegen/signals.h"

namespace lcd::codegen {

/// Publishes the total of a scan's tile, and gives that of all tiles before it. All threads of the block call this.
///
/// The totals form a tree of radix 32, and each digit of the tile's number tells how many nodes of one level to read.
/// So no chain of waits forms, and the grouping of the terms is the same in every run.
Tuple totalOfEarlierTiles(Emitter& e, const Fold& fold, const Ticket& tile, const Tuple& total, int threads);

}  // namespace lcd::codegen
