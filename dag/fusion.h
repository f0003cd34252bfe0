#pragma once

#include "dag/dataflow.h"
#include "dag/records.h"

namespace lcd::dag {

/// Throws if records cannot describe these formulas.
void checkRecordable(std::span<const FormulaShape> formulas);

/// Drops what no output or check needs, and fuses each chain of updates, with the formula that consumes it, into one
/// node. This is what turns a scatter into a gather. `outputs` are the arrays that outlive the phase. Overwrites
/// `records`.
Dataflow buildDataflow(Records& records, std::vector<FormulaShape> formulas, ElementSpace elements,
                       std::span<const int> outputs);

}  // namespace lcd::dag
