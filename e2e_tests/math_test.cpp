#include "lcd/math.h"

#include <cmath>
#include <numbers>
#include <random>

#include "e2e_tests/harness.h"
#include "lcd/parallel.h"

namespace lcd::test {
namespace {

/// The bound in docs/dsl.md.
constexpr int kUlps = 5;

template <class T>
using Limits = std::numeric_limits<T>;

template <class T>
struct Points {
  void add(double x, double y) {
    first.push_back(static_cast<T>(x));
    second.push_back(static_cast<T>(y));
  }
  std::vector<T> first;
  std::vector<T> second;
};

template <class T>
std::vector<T> specialValues() {
  const T largestExponent = std::log(Limits<T>::max());
  std::vector<T> values{Limits<T>::quiet_NaN()};
  for (const T value :
       std::initializer_list<T>{0, Limits<T>::denorm_min(), Limits<T>::min(), 0.5, 1, 2, 2.5, 3,
                                1 + Limits<T>::epsilon(), 1 - Limits<T>::epsilon() / 2, largestExponent - T{0.01},
                                largestExponent + T{0.01}, -std::log(Limits<T>::denorm_min()),
                                2 / Limits<T>::epsilon() - 1, 0x1p30, Limits<T>::max(), Limits<T>::infinity()}) {
    values.insert(values.end(), {value, -value});
  }
  return values;
}

/// All pairs of special values, then random pairs from the whole range and from where the functions are delicate.
template <class T>
Points<T> samplePoints() {
  Points<T> points;
  for (const T x : specialValues<T>())
    for (const T y : specialValues<T>()) points.add(x, y);
  // No double is closer to a multiple of pi/2.
  points.add(6381956970095103 * 0x1p797, 1);

  std::mt19937_64 random(1);
  const auto within = [&](double limit) { return std::uniform_real_distribution(-limit, limit)(random); };
  const auto anySize = [&](int exponents) { return within(1) * std::exp2(within(exponents)); };
  const double largestExponent = -std::log(Limits<T>::denorm_min());
  for (int k = 0; k < 1000; ++k) {
    for (const int exponents : {2, 30, Limits<T>::max_exponent + Limits<T>::digits})
      points.add(anySize(exponents), anySize(exponents));
    points.add(within(largestExponent), std::round(within(30)));
    for (const int exponents : {28, 50}) points.add(std::round(anySize(exponents)) * std::numbers::pi / 2, within(4));
    // Powers near the ends of the range magnify any error in the logarithm.
    for (const double base : {1 + within(0.5), 1 + within(1e-5), std::abs(anySize(Limits<T>::max_exponent))})
      points.add(base, within(largestExponent) / std::log(base));
  }
  return points;
}

/// Infinities, NaN and the signs of zeros must match exactly.
template <class T>
bool agrees(T actual, long double exact) {
  const T rounded = static_cast<T>(exact);
  if (std::isnan(rounded)) return std::isnan(actual);
  if (std::signbit(actual) != std::signbit(rounded)) return false;
  if (std::isinf(rounded) || exact == 0) return actual == rounded;
  const T ulp = std::max(std::abs(rounded) - std::nextafter(std::abs(rounded), T{0}), Limits<T>::denorm_min());
  return std::abs(actual - exact) <= kUlps * ulp;
}

class Math : public OnEveryTarget {
 protected:
  template <class T>
  static void expectAgreementIn(const auto& traced, const auto& reference) {
    const Points<T> points = samplePoints<T>();
    const auto map = [&](In<T> x, In<T> y) {
      Array<T> result(x.size());
      loop("i", 0, x.size(), [&](const Int& i) { result[i] = traced(x[i], y[i]); });
      return result;
    };
    for (const Form form : {Form::Direct, Form::Packed}) {
      const std::vector<T> actual = parallel(map, onTarget({.form = form}))(points.first, points.second);
      for (std::size_t k = 0; k < actual.size(); ++k) {
        const long double x = points.first[k];
        const long double y = points.second[k];
        const long double exact = reference(x, y);
        ASSERT_TRUE(agrees(actual[k], exact)) << toString(form) << ", " << sizeof(T) << " bytes: " << std::hexfloat << x
                                              << " and " << y << " give " << actual[k] << ", not " << exact;
      }
    }
  }

  static void expectAgreement(const auto& traced, const auto& reference) {
    expectAgreementIn<double>(traced, reference);
    expectAgreementIn<float>(traced, reference);
  }

  /// For a function that reads the same on traced and native values.
  static void expectAgreement(const auto& function) { expectAgreement(function, function); }
};

using std::ceil, std::copysign, std::cos, std::exp, std::hypot, std::isfinite, std::isnan, std::log, std::pow, std::sin,
    std::tanh;

TEST_P(Math, ExpMatchesTheStandardLibrary) {
  expectAgreement([](auto x, auto) { return exp(x); });
}

TEST_P(Math, LogMatchesTheStandardLibrary) {
  expectAgreement([](auto x, auto) { return log(x); });
}

TEST_P(Math, PowMatchesTheStandardLibrary) {
  expectAgreement([](auto x, auto y) { return pow(x, y); });
}

TEST_P(Math, TanhMatchesTheStandardLibrary) {
  expectAgreement([](auto x, auto) { return tanh(x); });
}

TEST_P(Math, SinAndCosAreRightForAnglesOfAnySize) {
  expectAgreement([](auto x, auto) { return sin(x); });
  expectAgreement([](auto x, auto) { return cos(x); });
}

TEST_P(Math, HypotNeitherOverflowsNorUnderflowsEarly) {
  expectAgreement([](auto x, auto y) { return hypot(x, y); });
}

TEST_P(Math, CeilAndCopysignKeepTheSignOfZero) {
  expectAgreement([](auto x, auto) { return ceil(x); });
  expectAgreement([](auto x, auto y) { return copysign(x, y); });
}

TEST_P(Math, ClassifiesRealAndComplexValues) {
  expectAgreement(
      [](auto x, auto y) {
        return isnan(x) + 2 * isfinite(x) + 4 * isnan(makeComplex(x, y)) + 8 * isfinite(makeComplex(x, y));
      },
      [](auto x, auto y) {
        return isnan(x) + 2 * isfinite(x) + 4 * (isnan(x) || isnan(y)) + 8 * (isfinite(x) && isfinite(y));
      });
}

TEST_P(Math, ComplexAbsAndNormMatchTheStandardLibrary) {
  expectAgreement([](auto x, auto y) { return abs(makeComplex(x, y)); }, [](auto x, auto y) { return hypot(x, y); });
  expectAgreement([](auto x, auto y) { return norm(makeComplex(x, y)); }, [](auto x, auto y) { return x * x + y * y; });
}

TEST_P(Math, ComplexSqrtIsRightInEachPart) {
  expectAgreement([](auto x, auto y) { return real(sqrt(makeComplex(x, y))); },
                  [](auto x, auto y) { return std::sqrt(std::complex(x, y)).real(); });
  expectAgreement([](auto x, auto y) { return imag(sqrt(makeComplex(x, y))); },
                  [](auto x, auto y) { return std::sqrt(std::complex(x, y)).imag(); });
}

TEST_P(Math, ComplexExpIsRightInEachPart) {
  const auto reference = [](long double x, long double y) { return std::exp(std::complex(x, y)); };
  expectAgreement([](auto x, auto y) { return real(exp(makeComplex(x, y))); },
                  [&](auto x, auto y) { return reference(x, y).real(); });
  expectAgreement([](auto x, auto y) { return imag(exp(makeComplex(x, y))); },
                  [&](auto x, auto y) { return reference(x, y).imag(); });
}

TEST_P(Math, WorksInsideARecurrence) {
  const auto recurrence = [](Fixed<double> weight, Out<double> x) {
    loop("i", 1, x.size(), [&](const Int& i) { x[i] = tanh(x[i - 1] * exp(weight[i])) + pow(2, -i) + log(i); });
  };
  const std::vector<double> weight{0, -1, 0.5, -2, 0.25};
  std::vector<double> expected{0.3};
  for (int i = 1; i < 5; ++i) expected.push_back(tanh(expected.back() * exp(weight[i])) + pow(2, -i) + log(i));
  inEveryFormAndMode([&](const Options& options) {
    std::vector<double> x(5, 0.3);
    parallel(recurrence, options)(weight, x);
    EXPECT_THAT(x, testing::Pointwise(testing::DoubleNear(1e-14), expected));
  });
}

LCD_TEST_ON_EVERY_TARGET(Math);

}  // namespace
}  // namespace lcd::test
