#pragma once

// Combines the terms of several reductions at once, within a thread and among threads.

#include "analysis/carries.h"
#include "codegen/emitter.h"

namespace lcd::codegen {

/// A value for each carry, and then their tags. That of a best value is its place in serial order, or -1 if there is
/// none yet. That of a floating-point product is the power of two that its value is to be scaled by.
using Tuple = SmallVector<Val>;

class TupleVariable {
 public:
  TupleVariable(Emitter& e, const Tuple& initial);
  [[nodiscard]] Tuple get() const;
  void set(const Tuple& tuple) const;

 private:
  SmallVector<Variable> fields_;
};

/// The order in which it combines depends on nothing but the numbers of the threads, so results repeat bit for bit.
class Fold {
 public:
  Fold(Emitter& emitter, llvm::ArrayRef<analysis::Carry> carries) : e(emitter), carries_(carries) {}

  [[nodiscard]] Tuple identity() const;
  /// From plain values, one for each carry: with the places that `placeOf` gives, or as they are before the loop.
  [[nodiscard]] Tuple tagged(Tuple values, llvm::function_ref<Val(const analysis::Carry&)> placeOf) const;
  [[nodiscard]] Tuple startingAt(const Tuple& values) const;
  /// And back.
  [[nodiscard]] Tuple valuesOf(const Tuple& tuple) const;
  [[nodiscard]] Tuple combine(const Tuple& a, const Tuple& b) const;
  [[nodiscard]] Tuple select(Val condition, const Tuple& a, const Tuple& b) const;
  /// The identity unless `counts`, which may be null for true.
  [[nodiscard]] Tuple masked(Val counts, const Tuple& tuple) const;

  /// Gives each thread the total of its group of `width`: a power of two up to a warp, or else the block.
  [[nodiscard]] Tuple across(Tuple tuple, int width) const;
  struct Prefix {
    Tuple before;
    Tuple total;
  };
  /// Over the lanes of a warp, and over the totals of a block's warps.
  [[nodiscard]] Prefix scanLanes(const Tuple& tuple) const;
  [[nodiscard]] Prefix scanWarps(const Tuple& total, int threads) const;

  /// In a list of tuples.
  void store(const Tuple& tuple, Val list, Val position) const;
  [[nodiscard]] Tuple load(Val list, Val position) const;

 private:
  /// With a place for each warp.
  [[nodiscard]] Val sharedList() const;
  [[nodiscard]] Tuple fromLane(const Tuple& tuple, int mask) const;
  void shareByWarp(const Tuple& total) const;

  Emitter& e;
  llvm::ArrayRef<analysis::Carry> carries_;
};

}  // namespace lcd::codegen
