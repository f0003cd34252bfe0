#pragma once

// The staged form's data, as the planner writes it and the kernels read it.

#include "dag/packed_layout.h"

namespace lcd::dag {

/// A row says that a node is the sum of a coefficient times each of its columns. Its pattern is a sparse bit set, of
/// which this is one word. The coefficients of a word lie side by side.
struct alignas(16) RowWord {
  static constexpr int kBits = 32;

  std::uint32_t index;
  std::uint32_t mask;
  std::uint32_t firstValue;
  std::uint32_t row;
};

/// A row, and how it came about: from `previous`, by putting the rows `sources` in the place of its last columns.
struct StageRow {
  std::uint32_t firstWord;
  std::uint32_t endWord;
  std::uint32_t previous = kNone;
  /// The coefficient of the first of those columns.
  std::uint32_t firstFactor = 0;
  std::uint32_t firstSource = 0;
  std::uint32_t endSource = 0;
};

/// Rows that were made together, from earlier ones.
struct StageStep {
  std::uint32_t firstRow;
  std::uint32_t endRow;
  /// The words whose coefficients have to be computed.
  std::uint32_t firstWord;
  std::uint32_t endWord;
};

/// The first two coefficients are always these numbers.
enum class KnownValue : std::uint8_t { Zero, One, Count };

/// What the slope kernel reads for each node: these words, then one for each input. That of a streamed operand is its
/// element; that of any other is the coefficient to which its slope is added, or `kNone`.
enum class SlopeField : std::uint8_t { Kind, Terms, Offset, Count };

/// Names an operand of a panel, or where a result is stored: a slot, or an element of one of a few arrays.
struct PanelAddress {
  static constexpr int kArrayShift = 28;
  static constexpr std::uint32_t kIndexMask = (1U << kArrayShift) - 1;
  /// Of the upper bits: 0 is a slot, 1 to this an array, and the rest are the two below.
  static constexpr std::size_t kMaxArrays = 13;
  static constexpr std::uint32_t kOne = 0xe000'0000;
  static constexpr std::uint32_t kZero = kNone;
};

/// A warp's work. A panel is one such chunk for each warp of a block; they share its operands.
struct alignas(16) PanelChunk {
  std::uint32_t firstOperand;
  /// In pairs of terms.
  std::uint32_t firstPair;
  std::uint32_t firstResult;
  std::uint32_t shape;

  /// Of `shape`. Each lane takes `kPairs` pairs of terms.
  static constexpr BitField kOperands{0, 13}, kPairs{13, 12}, kLogWidth{25, 3}, kBusy{28, 1};
};

/// Each lane of a chunk has one, which is `kNone` in both words unless the lane is the first of a node's.
struct alignas(8) PanelResult {
  std::uint32_t slot = kNone;
  std::uint32_t output = kNone;
};

/// A panel's operands lie in shared memory, after a zero for padding.
constexpr std::size_t maxPanelOperands(std::size_t sharedBytes, std::size_t valueBytes) {
  return std::min<std::size_t>(4000, (sharedBytes - kTicketBytes) / valueBytes);
}
/// What a thread fetches at once.
constexpr int kOperandsInFlight = 4;

}  // namespace lcd::dag
