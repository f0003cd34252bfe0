#pragma once

// Explicit atomic operations on an element, as in `atomicAdd(counts[bin], 1)`. Each gives the old value. Iterations
// make them in any order, so these are the only statements whose result may differ from the serial loop's.

#include "lcd/dsl.h"

namespace lcd {

template <detail::Ordered T>
auto atomicAdd(detail::Element<T>&& element, const Var<detail::TypeOf<T>>& term) {
  return std::move(element).atomically(detail::Atomic::Add, term, term);
}

template <detail::Ordered T>
auto atomicMin(detail::Element<T>&& element, const Var<detail::TypeOf<T>>& bound) {
  return std::move(element).atomically(detail::Atomic::Min, bound, bound);
}

template <detail::Ordered T>
auto atomicMax(detail::Element<T>&& element, const Var<detail::TypeOf<T>>& bound) {
  return std::move(element).atomically(detail::Atomic::Max, bound, bound);
}

template <detail::Ordered T>
auto atomicExchange(detail::Element<T>&& element, const Var<detail::TypeOf<T>>& value) {
  return std::move(element).atomically(detail::Atomic::Exchange, value, value);
}

/// Stores `value` if the element has the bits of `expected`.
template <detail::Ordered T>
auto atomicCompareExchange(detail::Element<T>&& element, const Var<detail::TypeOf<T>>& expected,
                           const Var<detail::TypeOf<T>>& value) {
  return std::move(element).atomically(detail::Atomic::CompareExchange, value, expected);
}

}  // namespace lcd
