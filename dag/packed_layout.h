#pragma once

// The packed form's data, as the packer writes it and the kernel reads it.

#include "dag/dataflow.h"

namespace lcd::dag {

/// An entry of the index stream says where an operand is. Its top two bits are the place, the rest the index there.
enum class Place : std::uint32_t { TileSlot, GlobalSlot, Array, Nowhere };
constexpr int kPlaceShift = 30;
constexpr std::uint32_t kIndexMask = (1U << kPlaceShift) - 1;

struct BitField {
  [[nodiscard]] constexpr std::uint32_t with(std::uint32_t value) const { return value << shift; }
  /// `word` is an integer, or one in generated code.
  [[nodiscard]] auto of(auto word) const { return word >> shift & ((1 << width) - 1); }

  int shift;
  int width;
};

struct alignas(16) PackedChunk {
  std::uint32_t firstIndex;
  std::uint32_t firstCoefficient;
  /// The tile slot of its first node.
  std::uint32_t firstSlot;
  std::uint32_t shape;

  /// Of `shape`.
  static constexpr BitField kSteps{0, 11}, kKind{11, 8}, kRows{19, 7}, kLogWidth{26, 3}, kTail{29, 3};
};

/// How many rows a kind of node takes in one of the two streams.
struct StreamRows {
  int head = 0;
  int term = 0;
};

/// Index rows of a head: one for each operand that is not streamed, then these.
enum class HeadRow : std::uint8_t { GlobalSlot, Output, CheckOrder, CheckIndex };

struct KindLayout {
  KindLayout(const NodeKind& kind, bool checks) {
    for (const OperandSource& source : kind.head) ++(source.streamed() ? coefficients : indices).head;
    for (const OperandSource& source : kind.term) ++(source.streamed() ? coefficients : indices).term;
    // A term's first index also tells it from padding, so it always has one.
    indices.term = std::max(indices.term, 1);
    operandRows = indices.head;
    indices.head += checks ? 4 : kind.output >= 0 ? 2 : 1;
  }
  [[nodiscard]] int rowOf(HeadRow row) const { return operandRows + static_cast<int>(row); }

  StreamRows indices;
  StreamRows coefficients;
  int operandRows;
};

/// Positions in a chunk's part of a stream: the head, the tail and the body, each in rows that a warp loads at once.
/// `Number` is an integer, or one in generated code.
template <class Number>
struct StreamCursor {
  StreamRows shape;
  Number first;
  Number rows;
  Number lanes;
  Number tail;

  [[nodiscard]] Number head(int operand, Number row) const { return first + rows * operand + row; }
  [[nodiscard]] Number tailTerm(int term, int operand, Number row) const {
    return head(shape.head + term * shape.term + operand, row);
  }
  [[nodiscard]] Number bodyTerm(Number step, int operand, Number lane) const {
    return first + rows * (tail * shape.term + shape.head) + lanes * (step * shape.term + operand) + lane;
  }
};

/// A slot holds a value in one or two 64-bit words. A word whose upper half is all ones has not been written yet.
constexpr int slotWordsOf(ScalarType type) {
  return type == ScalarType::Int64 || type == ScalarType::ComplexDouble ? 2 : 1;
}

/// The sizes that all kinds of a graph share.
struct CellSizes {
  explicit CellSizes(const Dataflow& dataflow) {
    for (const NodeKind& kind : dataflow.kinds) {
      for (const int formula : {kind.finish, kind.fold}) {
        if (formula < 0) continue;
        const FormulaShape& shape = dataflow.formulas[formula];
        slotWords = std::max(slotWords, slotWordsOf(shape.result));
        for (const ScalarType type : shape.operands) coefficientBytes = std::max<int>(coefficientBytes, bytesOf(type));
      }
    }
  }
  int slotWords = 1;
  int coefficientBytes = 4;
};

/// Each input takes at least an index, and each node those of its slot and its output, and mostly the slot itself.
inline std::size_t leastPackedBytes(const Dataflow& dataflow) {
  constexpr std::size_t kBytesPerNode = 16;
  return dataflow.graph.inputs.size() * sizeof(Ref) + dataflow.nodes.size() * kBytesPerNode;
}

/// About what a graph takes on the device once it is packed.
inline std::size_t typicalPackedBytes(const Dataflow& dataflow) {
  constexpr std::size_t kBytesPerNode = 24;
  return dataflow.graph.inputs.size() * (CellSizes(dataflow).coefficientBytes / 2 + 6) +
         dataflow.nodes.size() * kBytesPerNode;
}

/// Shared memory holds a block's ticket, then its slots.
constexpr int kTicketBytes = 16;
/// Each constant takes this much, whatever its type.
constexpr int kConstantBytes = 16;

}  // namespace lcd::dag
