#pragma once

// Traced arrays and control flow. Each body is called once, to record it; docs/dsl.md is the reference.

#include <utility>

#include "lcd/var.h"

namespace lcd {
namespace detail {

/// Carries the source line of a subscript, since `operator[]` cannot have a default argument.
struct Subscript {
  template <Whole T>
  Subscript(const T& index, Location where = Location::current()) : index(index), where(where) {}
  Int index;
  Location where;
};

/// What `x[i]` gives for a written array: the element's value at that moment. Only the unnamed result can be
/// assigned to, so `auto t = x[i]; t = 0;` does not compile instead of writing to x.
template <Storable T>
class Element : public Var<TypeOf<T>> {
  using Value = Var<TypeOf<T>>;

 public:
  Element(Handle array, const Subscript& at)
      : Value(trace::load(array, at.index.handle(), at.where)), array_(array), at_(at) {}
  Element(const Element&) = default;
  ~Element() = default;

  // NOLINTBEGIN(misc-unconventional-assign-operator): a chain of assignments passes on the stored value
  Value operator=(const Element& other) && { return store(other); }
  template <std::convertible_to<Value> U>
  Value operator=(const U& value) && {
    return store(value);
  }
  // NOLINTEND(misc-unconventional-assign-operator)
  Value operator+=(const Operand auto& value) && { return store(Value(load() + value)); }
  Value operator-=(const Operand auto& value) && { return store(Value(load() - value)); }
  Value operator*=(const Operand auto& value) && { return store(Value(load() * value)); }
  Value operator/=(const Operand auto& value) && { return store(Value(load() / value)); }
  Value operator++() && { return store(load() + 1); }
  Value operator--() && { return store(load() - 1); }
  Value operator++(int) && { return store(load() + 1), Value(*this); }
  Value operator--(int) && { return store(load() - 1), Value(*this); }

  friend void swap(Element&& a, Element&& b) {  // NOLINT(bugprone-exception-escape, performance-noexcept-swap)
    a.store(b);
    b.store(a);
  }

  /// See <lcd/atomics.h>.
  Value atomically(Atomic kind, const Value& value, const Value& expected) && {
    return Value(trace::atomic(kind, array_, at_.index.handle(), value.handle(), expected.handle(), at_.where));
  }

 private:
  [[nodiscard]] Value load() const { return Value(trace::load(array_, at_.index.handle(), at_.where)); }
  Value store(const Value& value) {
    trace::store(array_, at_.index.handle(), value.handle(), at_.where);
    return value;
  }

  Handle array_;
  Subscript at_;
};

/// Rank 0 is a plain array. <lcd/tensor.h> has the others.
template <Storable T, Role kRole, int kRank = 0>
class TracedArray;

template <Storable T, Role kRole>
class TracedArray<T, kRole, 0> {
 public:
  explicit TracedArray(Handle handle) : handle_(handle) {}
  TracedArray(const TracedArray&) = default;
  /// A helper function that takes `In<T>` accepts any array of T.
  template <Role kOther>
    requires(kRole == Role::In)
  TracedArray(const TracedArray<T, kOther>& other) : handle_(other.handle()) {}
  /// Rebinding would happen once, while tracing, whatever loop or branch it stood in.
  TracedArray& operator=(const TracedArray&) = delete;
  ~TracedArray() = default;

  auto operator[](const Subscript& at) const {
    if constexpr (kRole == Role::Out)
      return Element<T>(handle_, at);
    else
      return Var<TypeOf<T>>(trace::load(handle_, at.index.handle(), at.where));
  }
  [[nodiscard]] Int size() const { return Int(trace::size(handle_)); }
  [[nodiscard]] Handle handle() const { return handle_; }

 private:
  Handle handle_;
};

/// A native `return` of a value from a body would be taken for an early exit, which it is not.
template <class F, class... Args>
concept Body = std::same_as<std::invoke_result_t<F, Args...>, void>;

}  // namespace detail

/// Indices that a plan is specialised to.
template <detail::OneOf<std::int32_t, std::int64_t> I, int kRank = 0>
using Pattern = detail::TracedArray<I, detail::Role::Pattern, kRank>;
using Indices = Pattern<std::int32_t>;
using Indices64 = Pattern<std::int64_t>;
/// Coefficients: read when a plan is made or updated.
template <class T, int kRank = 0>
using Fixed = detail::TracedArray<T, detail::Role::Fixed, kRank>;
/// Read in every run.
template <class T, int kRank = 0>
using In = detail::TracedArray<T, detail::Role::In, kRank>;
/// Read and written in every run. Elements that the loop leaves alone keep their values.
template <class T, int kRank = 0>
using Out = detail::TracedArray<T, detail::Role::Out, kRank>;

/// An array that the function creates, and may return. Inside a mapped loop its size must be a native constant.
template <class T>
class Array : public Out<T> {
 public:
  explicit Array(const Int& size, const Var<detail::TypeOf<T>>& fill = {},
                 detail::Location where = detail::Location::current())
      : Out<T>(detail::trace::createArray(detail::kScalarType<T>, size.handle(), fill.handle(), where)) {}
  Array(Array&& other) noexcept : Out<T>(other) {}
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  Array& operator=(Array&&) = delete;
  ~Array() = default;
};

/// `for (i = begin; step > 0 ? i < end : i > end; i += step) body(i);` with the bounds and step evaluated once.
void loop(std::string_view name, const Int& begin, const Int& end, const Int& step, detail::Body<Int> auto&& body,
          detail::Location where = detail::Location::current()) {
  detail::trace::loop(
      name, begin.handle(), end.handle(), step.handle(), [&](detail::Handle i) { body(Int(i)); }, where);
}

/// `for (i = begin; i < end; ++i) body(i);`
void loop(std::string_view name, const Int& begin, const Int& end, detail::Body<Int> auto&& body,
          detail::Location where = detail::Location::current()) {
  loop(name, begin, end, 1, body, where);
}

/// `while (condition()) body();`
void loopWhile(std::invocable auto&& condition, detail::Body auto&& body,
               detail::Location where = detail::Location::current()) {
  detail::trace::loopWhile([&] { return Bool(condition()).handle(); }, [&] { body(); }, where);
}

/// `break` and `continue`, for the innermost loop.
inline void breakLoop(detail::Location where = detail::Location::current()) {
  detail::trace::leaveIteration(true, where);
}
inline void continueLoop(detail::Location where = detail::Location::current()) {
  detail::trace::leaveIteration(false, where);
}

/// `if (condition) then(); else otherwise();`
void when(const Bool& condition, detail::Body auto&& then, detail::Body auto&& otherwise,
          detail::Location where = detail::Location::current()) {
  detail::trace::branch(condition.handle(), [&] { then(); }, [&] { otherwise(); }, where);
}

/// `if (condition) then();`
void when(const Bool& condition, detail::Body auto&& then, detail::Location where = detail::Location::current()) {
  when(condition, then, [] {}, where);
}

/// Records a failure unless `condition` holds, and carries on. The earliest failure in serial order is reported as a
/// `LoopFailure` that reads "<message> <index>".
inline void require(const Bool& condition, std::string_view message, const Int& index,
                    detail::Location where = detail::Location::current()) {
  detail::trace::require(condition.handle(), message, index.handle(), where);
}

}  // namespace lcd
