#include <array>
#include <numbers>
#include <vector>

#include "lcd/dsl.h"
#include "math/series.h"

namespace lcd::detail::math {
namespace {

/// These add up to pi/2. All but the last have 23 bits, so their products with a count of quarter turns are exact.
constexpr std::array kHalfPiPieces{0x1.921fb4p0, 0x1.4442dp-24, 0x1.84698p-48, 0x1.3198ap-69, 0x1.701b839a25205p-92};
constexpr double kLargestSmallAngle = 0x1p30;

/// The product of two digits fits in an integer.
constexpr int kDigitBits = 30;
constexpr std::int64_t kDigitMask = (1 << kDigitBits) - 1;
constexpr int kWordBits = 2 * kDigitBits;
/// 2/pi in words of two digits, with the point after the first.
constexpr std::array<std::int64_t, 21> kTwoOverPi{
    0x000000000000000, 0xa2f9836e4e44152, 0x9fc2757d1f534dd, 0xc0db6295993c439, 0x041fe5163abdebb, 0xc561b7246e3a424,
    0xdd2e006492eea09, 0xd1921cfe1deb1cb, 0x129a73ee88235f5, 0x2ebb4484e99c702, 0x6b45f7e413991d6, 0x39835339f49c845,
    0xf8bbdf9283b1ff8, 0x97ffde05980fef2, 0xf118b5a0a6d1f6d, 0x367ecf27cb09b74, 0xf463f669e5fea2d, 0x7527bac7ebe5f17,
    0xb3d0739f78a5292, 0xea6bfb5fb11f8d5, 0xd0856033046fc7b};

/// An angle as quarter turns and a rest of at most pi/4 either way.
struct Reduced {
  Int turns;
  Real rest;
};

Reduced reduceSmall(const Real& x) {
  const Real turns = nearestInteger(clamped(x, kLargestSmallAngle) * (2 / std::numbers::pi));
  Real rest = x;
  for (const double piece : kHalfPiPieces) rest -= turns * piece;
  return {Int(turns), rest};
}

/// Six digits of `kTwoOverPi`, from that bit on. An array would rule out the packed form, so selects shift the table.
std::vector<Int> digitsFrom(const Int& bit) {
  constexpr std::size_t kWords = 3;
  const Int first = bit / kWordBits;
  const Int shift = bit - first * kWordBits;
  std::vector<Int> words(kTwoOverPi.begin(), kTwoOverPi.end());
  for (std::size_t step = 16; step > 0; step /= 2) {
    const Bool moves = (first & step) != 0;
    for (std::size_t k = 0; k < kWords + step && k + step < words.size(); ++k)
      words[k] = select(moves, words[k + step], words[k]);
  }
  std::vector<Int> digits;
  for (std::size_t k = 0; k < kWords; ++k) {
    const Int word = words[k] << shift | words[k + 1] >> (kWordBits - shift);
    digits.push_back(word >> kDigitBits & kDigitMask);
    digits.push_back(word & kDigitMask);
  }
  return digits;
}

/// Payne and Hanek's method: the bits of 2/pi that would only add whole turns are left out of the product.
Reduced reduceLarge(const Real& x) {
  constexpr std::int64_t kLeadingOne = std::int64_t{1} << kFractionBits;
  const Int bits = toBits(x);
  const Int low = bits & kDigitMask;
  const Int high = ((bits & (kLeadingOne - 1)) | kLeadingOne) >> kDigitBits;
  const Int exponent = (bits >> kFractionBits) - (kExponentBias + kFractionBits);
  std::vector<Int> digits = digitsFrom(exponent + (kWordBits - 2));

  // The digits become those of the last, partial turn.
  Int carry = 0;
  for (std::size_t k = digits.size(); k-- > 0;) {
    const Int sum = low * digits[k] + carry;
    carry = (sum >> kDigitBits) + high * digits[k];
    digits[k] = sum & kDigitMask;
  }
  constexpr int kQuarterBits = kDigitBits - 2;
  const Int turns = (digits[0] + (1 << (kQuarterBits - 1))) >> kQuarterBits;
  // Leading digits first, so that those which cancel do so exactly.
  Real rest = digits[0] - (turns << kQuarterBits);
  double weight = 1;
  for (std::size_t k = 1; k < digits.size(); ++k) rest += digits[k] * (weight /= 1 << kDigitBits);
  return {turns, rest * (std::numbers::pi / 2 / (1 << kQuarterBits))};
}

/// sin(x + quarterTurns * pi/2), for x that is not negative.
Real shiftedSine(const Real& x, int quarterTurns) {
  Reduced angle = reduceSmall(x);
  when(x > kLargestSmallAngle, [&] { angle = reduceLarge(x); }, Location());

  const Real z = -(angle.rest * angle.rest);
  const Real sine = angle.rest + angle.rest * z * polynomial(z, 8, [](int k) { return inverseFactorial(2 * k + 3); });
  const Real cosine = polynomial(z, 9, [](int k) { return inverseFactorial(2 * k); });
  const Int quadrant = angle.turns + quarterTurns;
  const Real value = select(quadrant & 1, cosine, sine);
  return select(x < kInfinity, select(quadrant & 2, -value, value), kNaN);
}

}  // namespace

Real sin(const Real& x) {
  const Real value = shiftedSine(abs(x), 0);
  return select(signBit(x), -value, value);
}

Real cos(const Real& x) { return shiftedSine(abs(x), 1); }

}  // namespace lcd::detail::math
