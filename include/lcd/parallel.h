#pragma once

#include <functional>
#include <tuple>
#include <vector>

#include "lcd/dsl.h"
#include "lcd/options.h"
#include "lcd/plan.h"

namespace lcd {

namespace runtime {
class CompiledLoop;
}

namespace detail {

/// How a parameter of the traced function is declared, and what a caller passes for it.
template <class P>
struct Parameter;
template <class T, Role kArrayRole>
struct Parameter<TracedArray<T, kArrayRole>> {
  static constexpr Role kRole = kArrayRole;
  using Argument = ArrayView<std::conditional_t<kRole == Role::Out, T, const T>>;
  static Handle declare() { return trace::arrayParameter(kScalarType<T>, kRole); }
};
template <class T, Role kScalarRole>
struct ScalarParameter {
  static constexpr Role kRole = kScalarRole;
  using Argument = T;
  static Handle declare() { return trace::scalarParameter(kScalarType<T>, kRole); }
};
template <class T>
struct Parameter<Var<T>> : ScalarParameter<T, std::same_as<T, std::int64_t> ? Role::Pattern : Role::In> {};
template <>
struct Parameter<LiveInt> : ScalarParameter<std::int64_t, Role::In> {};

template <class... A, class... B>
TypeList<A..., B...> operator+(TypeList<A...>, TypeList<B...>);
template <class P, Role... kRoles>
using ArgumentIf =
    std::conditional_t<((Parameter<P>::kRole == kRoles) || ...), TypeList<typename Parameter<P>::Argument>, TypeList<>>;

/// The element types of what a function returns: nothing, an `Array`, or a tuple of them.
template <class Result>
struct Returned {
  static_assert(std::is_void_v<Result>, "a traced function returns nothing, an lcd::Array, or a std::tuple of them");
  using Elements = TypeList<>;
};
template <class T>
struct Returned<Array<T>> {
  using Elements = TypeList<T>;
  static void declare(const Array<T>& array) { trace::returnArray(array.handle()); }
};
template <class... T>
struct Returned<std::tuple<Array<T>...>> {
  using Elements = TypeList<T...>;
  static void declare(const std::tuple<Array<T>...>& arrays) {
    std::apply([](const auto&... array) { (trace::returnArray(array.handle()), ...); }, arrays);
  }
};

/// Functions with the same nonempty `identity` must trace alike; only the first is then traced.
std::shared_ptr<const runtime::CompiledLoop> compile(const std::function<void()>& traceFunction, Options options,
                                                     std::string_view identity = {});
std::shared_ptr<runtime::PlanState> makePlan(const std::shared_ptr<const runtime::CompiledLoop>& loop, Stream stream,
                                             std::span<const Binding> arguments, bool forOneRun);
/// Runs on the live ones among `arguments`, and waits.
void runOnce(runtime::PlanState& plan, Stream stream, std::span<const Binding> arguments,
             std::span<const Binding> results);

}  // namespace detail

template <class ResultList, class... Params>
class Parallel;

/// A traced and analysed loop nest. Keep it: its kernels are compiled once and serve every pattern.
template <class... Results, class... Params>
class Parallel<detail::TypeList<Results...>, Params...> {
  template <class P>
  using Argument = typename detail::Parameter<P>::Argument;

 public:
  using Plan = lcd::Plan<decltype((detail::TypeList<>{} + ... +
                                   detail::ArgumentIf<Params, detail::Role::In, detail::Role::Out>{}) +
                                  detail::TypeList<ArrayView<Results>...>{}),
                         decltype((detail::TypeList<>{} + ... + detail::ArgumentIf<Params, detail::Role::Fixed>{}))>;

  explicit Parallel(std::shared_ptr<const runtime::CompiledLoop> loop) : loop_(std::move(loop)) {}

  /// Inspects the pattern and takes the coefficients, after the work on `stream`. Of live arrays it takes only the
  /// sizes, which every run must match.
  [[nodiscard]] Plan plan(Stream stream, Argument<Params>... arguments) const {
    return Plan(detail::makePlan(loop_, stream, detail::bindingsOf(arguments...), false));
  }
  [[nodiscard]] Plan plan(Argument<Params>... arguments) const { return plan(Stream(), arguments...); }

  /// Runs once and waits. Each array that the function returns comes back as a vector.
  auto operator()(Stream stream, Argument<Params>... arguments) const {
    const auto bindings = detail::bindingsOf(arguments...);
    const auto state = detail::makePlan(loop_, stream, bindings, true);
    std::tuple<std::vector<Results>...> results;
    std::apply(
        [&](std::vector<Results>&... result) {
          [[maybe_unused]] std::size_t next = 0;
          (result.resize(PlanBase(state).resultSize(next++)), ...);
          detail::runOnce(*state, stream, bindings,
                          std::array<detail::Binding, sizeof...(Results)>{ArrayView<Results>(result)...});
        },
        results);
    if constexpr (sizeof...(Results) == 1)
      return std::get<0>(std::move(results));
    else if constexpr (sizeof...(Results) > 1)
      return results;
  }
  auto operator()(Argument<Params>... arguments) const { return (*this)(Stream(), arguments...); }

 private:
  std::shared_ptr<const runtime::CompiledLoop> loop_;
};

namespace detail {

template <class Result, class... Declared>
auto parallel(const std::function<Result(Declared...)>& function, Options options, std::string_view identity = {}) {
  const auto traceFunction = [&] {
    // Braces, so that the parameters are declared from left to right.
    std::tuple<std::decay_t<Declared>...> parameters{Parameter<std::decay_t<Declared>>::declare()...};
    if constexpr (std::is_void_v<Result>)
      std::apply(function, parameters);
    else
      Returned<Result>::declare(std::apply(function, parameters));
  };
  return Parallel<typename Returned<Result>::Elements, std::decay_t<Declared>...>(
      compile(traceFunction, std::move(options), identity));
}

}  // namespace detail

/// Traces and analyses a serial loop nest. What cannot be compiled is an `InputError` that starts with the file and
/// line.
template <class Function>
auto parallel(Function function, Options options = {}) {
  return detail::parallel(std::function(std::move(function)), std::move(options));
}

}  // namespace lcd
