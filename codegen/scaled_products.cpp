#include "codegen/scaled_products.h"

#include "analysis/accumulation.h"

namespace lcd::codegen {
namespace {

namespace complex = mlir::complex;

/// The binary format of a value's parts.
class Format {
 public:
  Format(Emitter& emitter, Type type)
      : e(emitter),
        real_(cast<mlir::FloatType>(type.isFloat() ? type : cast<mlir::ComplexType>(type).getElementType())),
        bits_(real_.getWidth()),
        fractionBits_(real_.getFPMantissaWidth() - 1),
        bias_((1 << (bits_ - fractionBits_ - 2)) - 1) {}

  /// To the powers of two that are normal numbers, and whose reciprocals are too.
  [[nodiscard]] Val clamped(Val exponent) const {
    return e.make<arith::MaxSIOp>(e.min(exponent, e.i64(bias_ - 1)), e.i64(1 - bias_));
  }

  /// The power must be `clamped`.
  [[nodiscard]] Val timesTwoTo(Val value, Val power) const {
    const Val factor = e.make<arith::BitcastOp>(real_, ((power + bias_) << fractionBits_).as(bits_));
    return e.wrap(frontend::applyOperator(e.b, detail::Operator::Multiply, value.getType(), {value, factor}));
  }

  /// With a value that is near 1, unless it is zero or not finite.
  [[nodiscard]] Scaled normalised(Scaled number) const {
    const Val value = number.value;
    const Val shift =
        clamped(value.getType().isFloat() ? exponentOf(value)
                                          : e.make<arith::MaxSIOp>(exponentOf(e.make<complex::ReOp>(value)),
                                                                   exponentOf(e.make<complex::ImOp>(value))));
    return {timesTwoTo(value, e.i64(0) - shift), number.exponent + shift};
  }

 private:
  [[nodiscard]] Val exponentOf(Val part) const {
    return (e.make<arith::BitcastOp>(e.integer(bits_), part).as(64) >> fractionBits_ & (2 * bias_ + 1)) - bias_;
  }

  Emitter& e;
  mlir::FloatType real_;
  unsigned bits_;
  unsigned fractionBits_;
  int bias_;
};

}  // namespace

Scaled multiply(Emitter& e, Scaled a, Scaled b) {
  const Format format(e, a.value.getType());
  a = format.normalised(a);
  b = format.normalised(b);
  return {e.wrap(analysis::combine(e.b, analysis::Combiner::Product, a.value, b.value)), a.exponent + b.exponent};
}

Val unscaled(Emitter& e, Scaled number) {
  const Format format(e, number.value.getType());
  number = format.normalised(number);
  // Two steps reach past both ends of the range. The larger comes last, so that only it can round.
  const Val last = format.clamped(number.exponent);
  return format.timesTwoTo(format.timesTwoTo(number.value, format.clamped(number.exponent - last)), last);
}

}  // namespace lcd::codegen
