#pragma once

// <cmath> and <complex> for traced values. The functions are written in the DSL, without branches, so they run on
// every target and in every form. docs/dsl.md gives their accuracy.

#include <limits>

#include "lcd/var.h"

namespace lcd {
namespace detail {

/// As in <cmath>, integers count as doubles.
template <class... T>
using Floating = std::common_type_t<std::conditional_t<std::is_integral_v<TypeOf<T>>, double, TypeOf<T>>...>;

/// Floats are computed as doubles and rounded once.
namespace math {

using Real = Var<double>;
using ComplexNumber = Var<std::complex<double>>;

Real copysign(const Real& magnitude, const Real& sign);
Real hypot(const Real& x, const Real& y);
Real exp(const Real& x);
Real log(const Real& x);
Real pow(const Real& x, const Real& y);
Real tanh(const Real& x);
Real sin(const Real& x);
Real cos(const Real& x);
ComplexNumber complexExp(const ComplexNumber& z);
ComplexNumber complexSqrt(const ComplexNumber& z);

}  // namespace math
}  // namespace detail

#define LCD_UNARY(function)                            \
  template <detail::Ordered T>                         \
  Var<detail::Floating<T>> function(const Var<T>& x) { \
    return detail::math::function(x);                  \
  }
LCD_UNARY(exp)
LCD_UNARY(log)
LCD_UNARY(tanh)
LCD_UNARY(sin)
LCD_UNARY(cos)
#undef LCD_UNARY

#define LCD_BINARY(function)                                     \
  template <detail::Ordered A, detail::Ordered B>                \
    requires detail::Operands<A, B>                              \
  Var<detail::Floating<A, B>> function(const A& a, const B& b) { \
    return detail::math::function(a, b);                         \
  }
LCD_BINARY(pow)
LCD_BINARY(hypot)
LCD_BINARY(copysign)
#undef LCD_BINARY

template <std::floating_point T>
Var<T> ceil(const Var<T>& x) {
  return -floor(-x);
}

/// For a complex value, whether either part is NaN.
template <class T>
Bool isnan(const Var<T>& x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

/// For a complex value, whether both parts are finite.
template <class T>
Bool isfinite(const Var<T>& x) {
  if constexpr (detail::Complex<T>)
    return isfinite(real(x)) & isfinite(imag(x));
  else
    return abs(x) < std::numeric_limits<detail::Floating<T>>::infinity();
}

/// The squared magnitude. It also takes real values, so that one loop serves every type.
template <class T>
Var<detail::RealOf<T>> norm(const Var<T>& z) {
  if constexpr (detail::Complex<T>)
    return norm(real(z)) + norm(imag(z));
  else
    return z * z;
}

template <class T>
Var<T> abs(const Var<std::complex<T>>& z) {
  return hypot(real(z), imag(z));
}
template <class T>
Var<std::complex<T>> sqrt(const Var<std::complex<T>>& z) {
  return detail::math::complexSqrt(z);
}
template <class T>
Var<std::complex<T>> exp(const Var<std::complex<T>>& z) {
  return detail::math::complexExp(z);
}

}  // namespace lcd
