#pragma once

#include "dag/dataflow.h"

namespace lcd::dag {

/// What the inspector leaves: for each formula that the loop evaluates, its operands, its check's index if it has one,
/// and its number. A `Ref` to an earlier result is the position of that number.
using Records = std::span<std::uint32_t>;

/// The final contents of an array that outlives the phase.
struct Output {
  int array;
  std::span<const Ref> contents;
};

/// Drops what no output or check needs, and fuses each chain of updates, with the formula that consumes it, into one
/// node. This is what turns a scatter into a gather. Overwrites `records`.
Dataflow buildDataflow(Records records, std::vector<FormulaShape> formulas, ElementSpace elements,
                       std::span<const Output> outputs);

}  // namespace lcd::dag
