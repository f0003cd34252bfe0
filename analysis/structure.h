#pragma once

#include "frontend/program.h"

namespace lcd::analysis {

/// Splits a function into structure, which follows from the pattern alone, and values. Integer arrays that the
/// function creates count as structure while only structure decides what they hold.
class Structure {
 public:
  /// Refuses a function whose launches depend on live arguments.
  Structure(mlir::func::FuncOp function, const frontend::Signature& signature);

  /// For a scalar, or for the contents of an array. A scalar that the host passes to a phase is structure only if the
  /// phase's addresses or control need it, so that launches which differ in nothing else can share a graph.
  [[nodiscard]] bool contains(Value value) const { return !values_.contains(value); }
  /// Whether values decide if, or how often, `op` runs.
  [[nodiscard]] bool underValueControl(Operation* op) const;
  /// Whether structure alone decides if an access runs, and at which index.
  [[nodiscard]] bool decides(Operation* access) const {
    return contains(access->getOperand(1)) && !underValueControl(access);
  }
  /// Whether `scope` reads structure from an array that the function created, other than one local to a task.
  [[nodiscard]] bool isReadFromScratchIn(Operation* scope) const;

 private:
  bool dependsOnValues(Value value) const;
  void spread(mlir::func::FuncOp function);
  void releaseUnneededScalars(ir::PhaseOp phase);

  llvm::DenseSet<Value> values_;
};

}  // namespace lcd::analysis
