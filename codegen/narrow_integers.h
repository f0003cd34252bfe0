#pragma once

// The DSL computes in 64 bits, which on a GPU takes twice the instructions and registers. An inspector sees every value
// of the structure, so it can tell that a kernel gets the same in 32.

#include "analysis/structure.h"
#include "codegen/emitter.h"

namespace lcd::codegen {

using ValueMap = llvm::function_ref<Val(Value)>;

/// Whether `op` is structure, and has a 32-bit twin that agrees with it whenever its operands and result fit.
bool isNarrowable(Operation* op, const analysis::Structure& structure);
/// The same for a value that a branch or a loop merges.
bool isNarrowable(Value merged, const analysis::Structure& structure);
inline Val widened(Val narrow) { return narrow.emitter->make<arith::ExtSIOp>(narrow.emitter->integer(64), narrow); }
Val emitNarrow(Emitter& e, Operation* op, ValueMap valueOf);

/// An inspector's check of that.
class WidthWatch {
 public:
  WidthWatch(Emitter& emitter, const analysis::Structure& structure) : e(emitter), structure_(structure) {}

  /// Takes any operation, once it has been emitted.
  void see(Operation* op, ValueMap valueOf);
  /// Gives `source` back.
  Val seeCarried(Val source, Value merged);
  [[nodiscard]] Val sawWideValue() const { return (offsetBits_.get() >> 32) != 0; }

 private:
  void note(Val value) { offsetBits_.set(offsetBits_.get() | (value - INT32_MIN)); }

  Emitter& e;
  const analysis::Structure& structure_;
  Variable offsetBits_ = e.variable(e.i64(0));
};

}  // namespace lcd::codegen
