#pragma once

// Values that each task hands to the next, and which can still be computed in parallel.

#include "analysis/accumulation.h"

namespace lcd::analysis {

struct Carry {
  /// `Best` is `if (key < best) best = key`, or the like, and a `Companion` is assigned in the same branch.
  enum class Kind : std::uint8_t { Reduction, Scan, Best, Companion };

  /// Where it starts from, and where it ends up. A recurrence such as `y[i] = y[i - 1] + x[i]` has no such store.
  ir::LoadOp load;
  ir::StoreOp store;
  /// What a task gets, and what it hands on.
  Value in;
  Value out;
  Kind kind = Kind::Reduction;
  Combiner combiner = Combiner::Sum;
  /// For the best and its companions: the comparison that lets a task's value in.
  Value taken;
  bool lastOfEqualsWins = false;

  [[nodiscard]] bool isScaled() const { return needsScaling(combiner, in.getType()); }
  /// Threads keep an integer beside its value: the best one's place, or a product's exponent.
  [[nodiscard]] bool hasTag() const { return kind == Kind::Best || isScaled(); }
  /// A task multiplies its own factors without scaling, so it may have only one.
  [[nodiscard]] bool mayOverflowInATask() const { return isScaled() && !takesOneTerm(in, out); }
};

/// The operations in `scope` that plain arithmetic takes, each after those that it needs.
SmallVector<Operation*> stepsOf(Value formula, Operation* scope);
/// Whether two values come from the same operations on the same operands, with no store between two loads.
bool areSame(Value a, Value b);
/// Whether two indices are different constants, or have different constant subscripts.
bool areDistinct(Value a, Value b);

/// Replaces accesses to one element by SSA values, with a load at the start of `block` and a store at its end. The
/// index must be a formula of what is known at that start. Loops and branches in the block are rebuilt.
Carry keepInRegister(Block& block, llvm::ArrayRef<Operation*> accesses);

/// Sets each carry's kind, or gives false. `scanSlice` gets all the values of a task that its scans are computed from.
bool classify(llvm::MutableArrayRef<Carry> carries, ir::TasksOp tasks, llvm::DenseSet<Value>& scanSlice);

}  // namespace lcd::analysis
