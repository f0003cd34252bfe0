#pragma once

#include "codegen/target.h"

namespace lcd::codegen {

inline bool isDivision(Operation* op) { return isa<arith::DivFOp, mlir::complex::DivOp>(op); }

/// Turns a real or complex division whose divisor is known early into a multiplication.
struct Reciprocal {
  static Reciprocal of(Emitter& e, Val divisor) {
    const Val value = pinnedQuotient(e.constant(divisor.getType(), 1), divisor);
    const auto isA = [&](int classes, Val real) { return e.make<mlir::LLVM::IsFPClass>(e.integer(1), real, classes); };
    if (divisor.getType().isFloat()) return {divisor, value, isA(llvm::fcNormal, value)};
    const Val re = e.make<mlir::complex::ReOp>(value);
    const Val im = e.make<mlir::complex::ImOp>(value);
    const Val isFinite = isA(llvm::fcFinite, re) & isA(llvm::fcFinite, im);
    return {divisor, value, isFinite & (isA(llvm::fcNormal, re) | isA(llvm::fcNormal, im))};
  }

  [[nodiscard]] Val divide(Val dividend) const {
    Emitter& e = *dividend.emitter;
    const Variable quotient = e.variable(
        value.getType().isFloat() ? e.make<arith::MulFOp>(dividend, value)
                                  : e.make<mlir::complex::MulOp>(dividend, value, arith::FastMathFlags::contract));
    e.when(e.unlikely(~isUsable), [&] { quotient.set(pinnedQuotient(dividend, divisor)); });
    return quotient.get();
  }

  /// The pin keeps a division where it stands: ahead of a wait, or inside a branch that few lanes take.
  static Val pinnedQuotient(Val dividend, Val divisor) {
    Emitter& e = *dividend.emitter;
    const Val quotient = divisor.getType().isFloat() ? e.make<arith::DivFOp>(dividend, divisor)
                                                     : e.make<mlir::complex::DivOp>(dividend, divisor);
    for (const Val word : e.toWords(quotient)) e.target().pin(e, word);
    return quotient;
  }

  Val divisor;
  Val value;
  /// False if it overflowed or lost bits.
  Val isUsable;
};

}  // namespace lcd::codegen
