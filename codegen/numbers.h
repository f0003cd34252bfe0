#pragma once

// Arithmetic on real and complex values in generated code.

#include "codegen/emitter.h"

namespace lcd::codegen {

inline Val calculate(Val x, detail::Operator op, Val y) {
  return x.emitter->wrap(frontend::applyOperator(x.emitter->b, op, x.getType(), {x, y}));
}
inline Val plus(Val x, Val y) { return calculate(x, detail::Operator::Add, y); }
inline Val times(Val x, Val y) { return calculate(x, detail::Operator::Multiply, y); }

inline void addTo(const Variable& total, Val term) { total.set(plus(total.get(), term)); }

/// As a double. For a complex value it is |re| + |im|, which is at most 1.42 times the modulus.
inline Val magnitude(Val x) {
  Emitter& e = *x.emitter;
  if (isa<mlir::ComplexType>(x.getType()))
    return plus(magnitude(e.make<mlir::complex::ReOp>(x)), magnitude(e.make<mlir::complex::ImOp>(x)));
  return e.make<mlir::math::AbsFOp>(frontend::convert(e.b, x, e.b.getF64Type()));
}

}  // namespace lcd::codegen
