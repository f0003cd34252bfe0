#pragma once

// Prefix loops, for use in a traced function. They are plain serial loops, which lcd recognises like any of your own.

#include <limits>

#include "lcd/dsl.h"
#include "lcd/error.h"

namespace lcd {

enum class Combine : std::uint8_t { Plus, Product, Min, Max };

namespace detail {

template <class T>
void scan(const In<T>& x, const Out<T>& y, Combine combine, bool inclusive, Location where) {
  using Limits = std::numeric_limits<T>;
  using Value = Var<TypeOf<T>>;
  const bool compares = combine == Combine::Min || combine == Combine::Max;
  T identity = combine == Combine::Product ? T(1) : T(0);
  if constexpr (Complex<T>) {
    if (compares) throw InputError("complex numbers have no min or max");
  } else if (compares) {
    const T highest = Limits::has_infinity ? Limits::infinity() : Limits::max();
    identity = combine == Combine::Min ? highest : Limits::has_infinity ? -highest : Limits::min();
  }
  const auto combined = [&](const Value& a, const Value& b) -> Value {
    if constexpr (!Complex<T>)
      if (compares) return combine == Combine::Min ? min(a, b) : max(a, b);
    return combine == Combine::Plus ? a + b : a * b;
  };

  require(x.size() == y.size(), "a scan's output must be as long as its input, but has the size", y.size(), where);
  Value running = identity;
  const auto step = [&](const Int& i) {
    const Value next = combined(running, x[{i, where}]);
    y[{i, where}] = inclusive ? next : running;
    running = next;
  };
  loop("", 0, min(x.size(), y.size()), step, where);
}

}  // namespace detail

/// `y[i]` combines `x[0]` to `x[i]`. The two may be one array.
template <class T>
void inclusiveScan(const std::type_identity_t<In<T>>& x, const Out<T>& y, Combine combine = Combine::Plus,
                   detail::Location where = detail::Location::current()) {
  detail::scan(x, y, combine, true, where);
}

/// `y[i]` combines `x[0]` to `x[i - 1]`. So `y[0]` is 0, 1, or the highest or lowest value, which may be infinite.
template <class T>
void exclusiveScan(const std::type_identity_t<In<T>>& x, const Out<T>& y, Combine combine = Combine::Plus,
                   detail::Location where = detail::Location::current()) {
  detail::scan(x, y, combine, false, where);
}

}  // namespace lcd
