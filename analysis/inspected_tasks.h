#pragma once

// What a direct kernel can leave out or bring forward, once an inspector has been through the same tasks.

#include "analysis/dependences.h"

namespace lcd::analysis {

class InspectedTasks {
 public:
  /// Empty if a run could stray from the inspector's path: a failed check cuts short a loop that values control, and
  /// with it whatever structure the function keeps in arrays; and lanes may round differently from the host.
  static std::optional<InspectedTasks> of(const TaskAnalysis& analysis, const Structure& structure);

  /// Whether the inspector has checked every index of this access.
  [[nodiscard]] bool hasChecked(Operation* access) const { return structure_.decides(access); }
  /// Whether `op` can run before its step has waited. It is in the stepped loop's body, or in that of a lane loop
  /// there, and needs nothing but the pattern.
  [[nodiscard]] bool isEarly(Operation* op) const { return early_.contains(op); }
  /// Whether `op` is such a lane loop, whose bound is known early.
  [[nodiscard]] bool startsEarly(Operation* op) const { return laneLoops_.contains(op); }

 private:
  explicit InspectedTasks(const Structure& structure) : structure_(structure) {}
  void findEarly(scf::ForOp loop, const TaskAnalysis& analysis);
  [[nodiscard]] bool isKnown(Value value, Operation* steppedLoop) const;

  const Structure& structure_;
  llvm::DenseSet<Operation*> early_;
  llvm::DenseSet<Operation*> laneLoops_;
};

}  // namespace lcd::analysis
