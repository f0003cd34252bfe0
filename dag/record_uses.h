#pragma once

// Finds out which records are needed, and which of them are fused into their only user.

#include <array>

#include "dag/dataflow.h"
#include "dag/records.h"

namespace lcd::dag {

/// Records as the passes over them read them.
class RecordReader {
 public:
  struct Shape {
    std::uint16_t operands;
    bool checks;
    bool accumulates;
  };

  RecordReader(const Records& records, std::span<const FormulaShape> formulas);

  [[nodiscard]] RecordHeader& headerOf(Ref record) const {
    return *reinterpret_cast<RecordHeader*>(records_.wordAt(record));
  }
  [[nodiscard]] Shape shapeOf(int formula, int moreTerms = 0) const {
    Shape shape = shapes_[formula];
    shape.operands += moreTerms * (shape.operands - 1);
    return shape;
  }
  [[nodiscard]] std::span<Ref> operandsOf(Ref record, Shape shape) const {
    return {records_.wordAt(record) - shape.checks - shape.operands, shape.operands};
  }
  /// Calls `visit(record, header, shape, operands)` from the block's last record to its first.
  void forEachBackwards(const Records::Block& block, auto visit) const {
    std::uint32_t* const words = records_.wordAt(block.first);
    for (std::uint32_t end = block.end - block.first; end > 0;) {
      const std::uint32_t last = end - 1;
      auto& header = *reinterpret_cast<RecordHeader*>(words + last);
      const Shape shape = shapeOf(header.formula, header.moreTerms);
      end = last - shape.checks - shape.operands;
      visit(block.first + last, header, shape, std::span(words + end, shape.operands));
    }
  }

 private:
  const Records& records_;
  std::array<Shape, RecordHeader::kMaxFormulas> shapes_{};
};

/// A record that becomes a node, unless its user absorbs it after all, and which of its operands is a fold that it
/// absorbs.
struct Root {
  static constexpr int kNoFold = -1;
  static constexpr int kIsFold = -2;

  Ref record;
  std::int32_t foldedOperand;
};

/// Replaces elements in the records by what they held, and marks the absorbed records; the outputs must be marked
/// already. Gives the roots of each part of the blocks, last first.
std::vector<Buffer<Root>> findRoots(const Records& records, const RecordReader& reader,
                                    std::span<const Records::Block> blocks);

}  // namespace lcd::dag
