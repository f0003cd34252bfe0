#pragma once

// A panel is a block's work in the staged form: nodes of one hop, with a list of the operands that they share.

#include "dag/stages.h"

namespace lcd::dag {

struct PanelShape {
  int lanes;
  int warps;
  /// Pairs of terms that a lane holds in registers.
  int pairs;
  int multiprocessors;
  std::size_t operands;
};

struct Panels {
  /// In order of their tickets.
  Buffer<PanelChunk> chunks;
  /// Each panel's start with a slot that is written about a hop before the others, or with `kZero`.
  Buffer<std::uint32_t> operands;
  Buffer<PanelResult> results;
  /// For each term: its operand's place in the panel, and its coefficient's number.
  Buffer<std::uint16_t> places;
  Buffer<std::uint32_t> coefficients;
  /// The arrays that addresses name.
  std::vector<int> inputArrays;
  std::vector<int> outputArrays;
  std::size_t slots = 0;
  std::size_t mostOperands = 0;
};

Panels formPanels(const Network& network, const ElementSpace& elements, const PanelShape& shape);

}  // namespace lcd::dag
