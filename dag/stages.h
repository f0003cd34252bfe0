#pragma once

// Rewrites a graph whose nodes are all linear in their inputs into one with far fewer levels.
//
// A node's row has *seed* columns, for what it takes from outside its region, and *carried* columns, for nodes of its
// region. Each level starts as a stage. A pass merges neighbouring stages, by putting the rows of the earlier one in
// the place of the later one's columns. Two moves keep rows short, at one more hop each: a row that no other reads any
// more *retires*, and the seed part of a row becomes a node of its own. With both at every pass this is cyclic
// reduction; with neither, it is the partitioned inverse.

#include <optional>

#include "dag/chunks.h"
#include "dag/stage_layout.h"

namespace lcd::dag {

/// Sums of products. Inputs are nodes, elements, or `kNone` for the number one.
struct Network {
  Buffer<std::uint32_t> offsets{0};
  Buffer<Ref> inputs;
  /// For each input, the number of its coefficient.
  Buffer<std::uint32_t> coefficients;
  /// For each node: the element that it is stored to or `kNone`, and the longest path to it.
  Buffer<Ref> outputs;
  Buffer<std::uint32_t> hops;
  std::uint32_t depth = 0;

  [[nodiscard]] std::size_t size() const { return offsets.size() - 1; }
  [[nodiscard]] std::span<const Ref> inputsOf(std::size_t node) const {
    return {inputs.data() + offsets[node], inputs.data() + offsets[node + 1]};
  }
};

/// How to compute the coefficients, and what they are for.
struct Stages {
  Buffer<std::uint32_t> slopeOffsets;
  Buffer<std::uint32_t> slopeInputs;
  /// The first step has the loop's own rows, one for each node.
  std::vector<StageStep> steps;
  Buffer<StageRow> rows;
  Buffer<RowWord> words;
  Buffer<std::uint32_t> sources;
  /// For each seed column, the row in which it first stands, alone.
  Buffer<std::uint32_t> rowOfSeed;
  std::uint32_t firstCarriedWord = 0;
  /// Of the coefficients: those that the slope kernel adds to, and all.
  std::size_t slopes = 0;
  std::size_t values = 0;

  /// For each array, whether nodes read an element of it in the place of the one that the loop reads it in.
  std::vector<bool> spreadsReads;
  int passes = 0;
  std::size_t count = 0;
  /// Whether some merge would have paid, but for the limit on bytes.
  bool ranOutOfRoom = false;
  /// The graph's, and then those for seeds that are computed.
  ElementSpace elements;
  Network network;

  /// On the device, with the panels' streams.
  [[nodiscard]] std::size_t bytes(std::size_t valueBytes) const;
};

/// What staging must know of a graph's formulas.
struct Linearity {
  /// Of the values that it is linear in.
  ScalarType type;
  /// Whether it is linear only in other nodes. A launch of its own then computes each node's seed: its value where
  /// those are zero.
  bool computesSeeds = false;
  /// For each kind, whether its result is not zero when those operands are.
  std::vector<bool> hasOffset;
};

struct StageLimits {
  /// Merging stops before the result would take more.
  std::size_t bytes;
  /// Every row is shorter.
  std::size_t operands;
};

/// What it takes to stage a graph with a single pass.
std::size_t leastStagedBytes(const Dataflow& dataflow, ScalarType type);

/// Gives nothing past the layout's limits.
std::optional<Stages> buildStages(const LeveledDataflow& graph, const Linearity& linearity, const Staging& staging,
                                  StageLimits limits);

}  // namespace lcd::dag
