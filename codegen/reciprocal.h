#pragma once

#include "codegen/target.h"

namespace lcd::codegen {

/// Turns a division whose divisor is known early into a multiplication.
struct Reciprocal {
  static Reciprocal of(Emitter& e, Val divisor) {
    const Val value = e.make<arith::DivFOp>(e.constant(divisor.getType(), 1), divisor);
    constexpr int kNormal = llvm::fcNormal;
    const Val isUsable = e.make<mlir::LLVM::IsFPClass>(e.integer(1), value, kNormal);
    e.target().pin(e, e.toWords(value)[0]);
    return {divisor, value, isUsable};
  }

  [[nodiscard]] Val divide(Val dividend) const {
    Emitter& e = *dividend.emitter;
    const Variable quotient = e.variable(e.make<arith::MulFOp>(dividend, value));
    e.when(e.unlikely(~isUsable), [&] {
      // The pin keeps the division from being computed for every lane and then selected.
      const Val exact = e.make<arith::DivFOp>(dividend, divisor);
      e.target().pin(e, e.toWords(exact)[0]);
      quotient.set(exact);
    });
    return quotient.get();
  }

  Val divisor;
  Val value;
  /// False if it overflowed or lost bits.
  Val isUsable;
};

}  // namespace lcd::codegen
