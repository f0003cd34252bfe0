#pragma once

// The packed form's data for a CPU: each tile is a list of runs, which read two streams from front to back.

#include "dag/tile_graph.h"

namespace lcd::dag {

/// Consecutive nodes of one kind and length, so that the branches of their code are easy to predict.
struct alignas(8) Run {
  std::uint32_t nodes;
  std::uint16_t terms;
  std::uint16_t kind;

  /// When it is read as one word.
  static constexpr int kTermsShift = 32, kKindShift = 48;
};

/// Where a tile starts in each list. The next one's entry says where it ends.
enum class TileField : std::uint8_t { Run, Position, Index, Coefficient, Producer };
using TileStart = std::array<std::uint64_t, 5>;

struct Streams {
  std::vector<TileStart> tiles;
  std::vector<Run> runs;
  /// For each node: its output's index if it has one, then its operands that are not streamed. The index of an operand
  /// that can be either a node or an element has `kElementBit` if it is an element.
  Buffer<std::uint32_t> indices;
  Buffer<Ref> coefficients;
  /// By position in execution order: the node's number, and the index that its check reports. Empty if none checks.
  Buffer<std::array<std::uint32_t, 2>> checks;
  /// The nodes in execution order.
  Buffer<Ref> nodes;
};

/// The array to which every node stores its value, so that others can read it there; else -1, and nodes have slots by
/// their position.
int homeOfValues(std::span<const NodeKind> kinds);

Streams formStreams(const LeveledDataflow& graph, const TileGraph& tiles);

}  // namespace lcd::dag
