#include <bit>
#include <cstdint>
#include <numbers>

#include "math/series.h"

namespace lcd::detail::math {
namespace {

/// These add up to ln 2. The first has 32 bits, so its product with an exponent is exact.
constexpr double kLn2Head = 0x1.62e42feep-1;
constexpr double kLn2Tail = 0x1.a39ef35793c76p-33;
/// Past this, e^x times any double but zero overflows or vanishes.
constexpr double kSaturation = 1500;

/// A number held as a sum, to more than double precision.
struct Extended {
  Real head;
  Real tail;
};

Real leadingBits(const Real& x, int bits) {
  return fromBits(toBits(x) & -(std::int64_t{1} << (kFractionBits + 1 - bits)));
}

Real powerOfTwo(const Real& exponent) { return fromBits((Int(exponent) + kExponentBias) << kFractionBits); }

/// e^x as 2^exponent * (1 + fraction). It is finite for any x, NaN included.
struct Exponential {
  explicit Exponential(const Extended& x) {
    const Real head = clamped(x.head, kSaturation);
    exponent = nearestInteger(head * std::numbers::log2e);
    const Real r = (head - exponent * kLn2Head) + (select(head == x.head, x.tail, 0.0) - exponent * kLn2Tail);
    fraction = r + r * r * polynomial(r, 12, [](int k) { return inverseFactorial(k + 2); });
  }

  /// Scales in three steps, so that only a result out of range overflows or underflows.
  [[nodiscard]] Real times(const Real& factor) const {
    const Real third = nearestInteger(exponent * (1.0 / 3));
    const Real step = powerOfTwo(third);
    return factor * step * (1 + fraction) * step * powerOfTwo(exponent - 2 * third);
  }

  Real exponent;
  Real fraction;
};

/// ln x to about 63 bits, with a head of 26, for positive finite x.
Extended extendedLog(const Real& x) {
  // x = 2^exponent * (1 + f), with 1 + f between the square roots of 1/2 and of 2.
  const Bool subnormal = x < std::numeric_limits<double>::min();
  const Int bits = toBits(select(subnormal, x * 0x1p64, x)) & INT64_MAX;
  const Int shift = (bits - std::bit_cast<std::int64_t>(std::numbers::sqrt2 / 2)) >> kFractionBits;
  const Real f = fromBits(bits - (shift << kFractionBits)) - 1;
  const Real exponent = shift - select(subnormal, 64, 0);

  // ln(1 + f) = 2 atanh(f / (2 + f)) = 2 atanh(h) + 2 atanh(d), where h is so short that its cube is exact.
  const Real h = leadingBits(f / (2 + f), 17);
  const Real fHead = leadingBits(f, 26);
  const Real d = (f - 2 * h - h * fHead - h * (f - fHead)) / (2 + f - h * f);
  const Real square = h * h;
  const Real cube = square * h;
  const Real thirdOfCube = leadingBits(cube * (1.0 / 3), 26);
  const Real higherTerms = cube * square * polynomial(square, 11, [](int k) { return 1.0 / (2 * k + 5); });
  const Real rest = 2 * (higherTerms + (d + (d * d * d + (cube - 3 * thirdOfCube)) * (1.0 / 3))) + exponent * kLn2Tail;

  const Real head = leadingBits(exponent * kLn2Head + 2 * (h + thirdOfCube) + rest, 26);
  return {head, exponent * kLn2Head - head + 2 * h + 2 * thirdOfCube + rest};
}

}  // namespace

Real exp(const Real& x) { return select(isnan(x), x, Exponential({x, 0.0}).times(1.0)); }

Real log(const Real& x) {
  const auto [head, tail] = extendedLog(x);
  return select(x > 0, select(x < kInfinity, head + tail, x), select(x == 0, -kInfinity, kNaN));
}

Real pow(const Real& x, const Real& y) {
  const auto [head, tail] = extendedLog(abs(x));
  // Larger powers are all even, and saturate for every base but 1 and -1.
  const Real power = clamped(y, 0x1p80);
  const Real powerHead = leadingBits(power, 26);
  const Real usual = Exponential({powerHead * head, (power - powerHead) * head + power * tail}).times(1.0);

  const Bool extremeBase = (x == 0) | !isfinite(x);
  const Real magnitude = select(extremeBase, select((x == 0) == (y < 0), kInfinity, 0.0), usual);
  const Bool whole = floor(power) == power;
  const Bool odd = whole & (2 * floor(0.5 * power) != power);
  const Bool undefined = isnan(x) | isnan(y) | ((x < 0) & !extremeBase & !whole);
  return select((x == 1) | (y == 0), 1.0, select(undefined, kNaN, select(odd, copysign(magnitude, x), magnitude)));
}

Real tanh(const Real& x) {
  // From 20 on the result rounds to 1.
  const Exponential growth({2 * min(abs(x), 20), 0.0});
  const Real scale = powerOfTwo(growth.exponent);
  const Real lessOne = scale * growth.fraction + (scale - 1);
  return select(isnan(x), x, copysign(lessOne / (lessOne + 2), x));
}

ComplexNumber complexExp(const ComplexNumber& z) {
  const Real x = real(z);
  // A radius of zero hides the angle.
  const Real y = select((x == -kInfinity) & !isfinite(imag(z)), math::copysign(0.0, imag(z)), imag(z));
  const Exponential radius({x, 0.0});
  const Bool unbounded = (x == kInfinity) & !isfinite(y);
  return makeComplex(select(isnan(x) | unbounded, x, radius.times(cos(y))),
                     select(isnan(x) & (y != 0), x, radius.times(sin(y))));
}

}  // namespace lcd::detail::math
