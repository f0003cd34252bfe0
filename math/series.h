#pragma once

// What the elementary functions share. The compiler may fuse a product with a sum, so wherever they need more than
// double precision they multiply only numbers short enough for the product to be exact.

#include <cstdint>
#include <limits>

#include "lcd/math.h"

namespace lcd::detail::math {

constexpr int kFractionBits = 52;
constexpr std::int64_t kExponentBias = 1023;
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

constexpr double inverseFactorial(int n) {
  double factorial = 1;
  for (int k = 2; k <= n; ++k) factorial *= k;
  return 1 / factorial;
}

/// The sum of `coefficient(k) * x^k` for k below `terms`.
Real polynomial(const Real& x, int terms, const auto& coefficient) {
  Real sum = coefficient(terms - 1);
  for (int k = terms - 2; k >= 0; --k) sum = sum * x + coefficient(k);
  return sum;
}

/// `x` within `limit` of zero. A NaN becomes a number too, so the result is safe to convert to an integer.
inline Real clamped(const Real& x, double limit) { return min(max(x, -limit), limit); }

inline Real nearestInteger(const Real& x) { return floor(x + 0.5); }

inline Bool signBit(const Real& x) { return toBits(x) < 0; }

}  // namespace lcd::detail::math
