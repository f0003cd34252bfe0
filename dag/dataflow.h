#pragma once

// A loop specialised to its pattern: a graph whose nodes compute values, each written once.

#include <algorithm>
#include <compare>

#include "dag/graph.h"
#include "frontend/signature.h"

namespace lcd::dag {

/// An expression of the loop, as far as the graph is concerned.
struct FormulaShape {
  std::vector<ScalarType> operands;
  ScalarType result;
  /// An update: it combines a term of its other operands into operand 0.
  bool accumulates = false;
  bool checks = false;
  bool copies = false;
  bool readsLiveScalar = false;
  /// For an update, the formulas that give its identity and that join two partial results.
  int identity = -1;
  int join = -1;
};

/// Numbers the elements of all arrays, one array after another, so that a `Ref` can name one.
class ElementSpace {
 public:
  struct Array {
    std::uint32_t first;
    std::uint32_t size;
    ScalarType type;
    /// Coefficients and constants, which can be laid out ahead of a run.
    bool fixed;
  };

  void add(std::size_t size, ScalarType type, bool fixed) {
    if (size >= kElementBit / 2) throw TooLarge("over 2^30 elements in an array");
    if (end_ + size >= kElementBit - 1) throw TooLarge("over 2^31 elements in all arrays together");
    arrays_.push_back({static_cast<std::uint32_t>(end_), static_cast<std::uint32_t>(size), type, fixed});
    end_ += size;
  }
  [[nodiscard]] const std::vector<Array>& arrays() const { return arrays_; }
  [[nodiscard]] Ref refOf(std::size_t array, std::size_t index) const {
    return kElementBit | (arrays_[array].first + index);
  }
  /// The number that the next array's first element will get.
  [[nodiscard]] Ref end() const { return kElementBit | end_; }
  [[nodiscard]] std::uint32_t indexIn(int array, Ref element) const {
    return (element & ~kElementBit) - arrays_[array].first;
  }
  [[nodiscard]] bool holds(int array, Ref element) const { return indexIn(array, element) < arrays_[array].size; }
  [[nodiscard]] int arrayOf(Ref element) const {
    return static_cast<int>(std::ranges::upper_bound(arrays_, element & ~kElementBit, {}, &Array::first) -
                            arrays_.begin() - 1);
  }

 private:
  std::vector<Array> arrays_;
  std::size_t end_ = 0;
};

/// Where an operand of a kind of node comes from. With neither, it is fixed, and is streamed with the indices.
struct OperandSource {
  bool nodes = false;
  /// The array that it is gathered from, or -1.
  int array = -1;

  [[nodiscard]] bool streamed() const { return !nodes && array < 0; }
  auto operator<=>(const OperandSource&) const = default;
};

/// How many terms a node's first lane can hold back until the lanes have been summed.
constexpr int kUsualTail = 3;
/// A longer tail pays where several terms arrive with each level.
constexpr int kMaxTail = 7;

/// What a warp can do for many nodes at once: fold terms into one operand of the head, then apply a formula to it.
struct NodeKind {
  /// -1 if the fold is the whole node, and its start the only head operand.
  int finish = -1;
  /// The update that is folded, or -1, and the head operand that it starts from.
  int fold = -1;
  int foldedOperand = 0;
  /// The array that the result is stored to, or -1.
  int output = -1;
  /// Keeps apart the copies from different arrays.
  int copiedArray = -1;
  std::vector<OperandSource> head;
  std::vector<OperandSource> term;
  /// Whether some node has more terms than a tail holds, so that lanes must share them.
  bool sharesTerms = false;

  auto operator<=>(const NodeKind&) const = default;
};

struct Dataflow {
  /// A longer fold is split, so that several warps can share it.
  static constexpr std::size_t kMaxTerms = 1024;
  static constexpr std::size_t kMaxKinds = 256;

  struct Node {
    std::uint32_t outputIndex;
    std::int32_t checkIndex;
    std::uint16_t terms;
    std::uint8_t kind;
  };

  std::vector<FormulaShape> formulas;
  ElementSpace elements;
  std::vector<NodeKind> kinds;
  Buffer<Node> nodes;
  /// A node's inputs are its head operands, then the operands of each term.
  Graph graph;

  /// The position of `kind` in `kinds`, where it is added if no kind has the same formulas and arrays.
  std::uint8_t numberOf(NodeKind kind);
  /// The kind that copies a value; `from` is its array, or -1 for a node's.
  std::uint8_t copyKind(ScalarType type, int from, int to);
  [[nodiscard]] bool checks(const NodeKind& kind) const { return kind.finish >= 0 && formulas[kind.finish].checks; }
};

/// Fills in the kinds' operand sources. An operand can gather from one array; elements of others get copy nodes.
void assignSources(Dataflow& dataflow);

/// Whether a node reads an element of the array `read` at an index where another node writes the array `written`,
/// without waiting for it. If the two are the same memory, the run must then read from a snapshot.
bool readsWhatOthersWrite(const Dataflow& dataflow, int read, int written);

}  // namespace lcd::dag
