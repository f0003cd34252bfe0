#pragma once

// Splits a task that waits for values into what it can do before they arrive, and what it must do afterwards.

#include "analysis/dependences.h"

namespace lcd::analysis {

/// An operation is *late* if it needs another task's value, or has to follow a store. All else is *early*, and that
/// includes the addresses of the awaited values. So a task can do its early part, wait for them all in one place, and
/// finish without waiting again, which lets the tasks of one warp depend on each other.
class LateValues {
 public:
  /// Empty unless the loop has owned arrays, and its tasks are branches, arithmetic and early searches around at most
  /// one reduction.
  static std::optional<LateValues> of(const TaskAnalysis& analysis);

  [[nodiscard]] bool contains(Value value) const { return values_.contains(value); }
  /// For a branch: whether all of it is late. One with an early condition can have both kinds of operation.
  [[nodiscard]] bool contains(Operation* op) const { return ops_.contains(op); }
  /// The reduction, or null.
  [[nodiscard]] const LaneLoop* loop() const { return loop_ ? &*loop_ : nullptr; }

 private:
  void spread(const TaskAnalysis& analysis);
  [[nodiscard]] bool isSplittable(const TaskAnalysis& analysis) const;

  std::optional<LaneLoop> loop_;
  llvm::DenseSet<Value> values_;
  llvm::DenseSet<Operation*> ops_;
};

}  // namespace lcd::analysis
