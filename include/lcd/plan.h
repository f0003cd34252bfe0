#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "lcd/device.h"
#include "lcd/placement.h"
#include "lcd/schedule.h"

namespace lcd {

namespace runtime {
class PlanState;
}

/// The stages of compilation that a plan can print.
enum class Stage : std::uint8_t { Ir, Dependences, Inspector, Kernel, Launcher, Asm };

namespace detail {

/// One argument, untyped: an array's memory or a scalar's bytes.
struct Binding {
  Binding() = default;
  template <class T>
  Binding(ArrayView<T> array)
      : data(const_cast<std::remove_const_t<T>*>(array.data())), size(array.size()), onDevice(array.onDevice()) {}
  template <class T>
  explicit Binding(const T& value) {
    std::memcpy(scalar.data(), &value, sizeof(T));
  }

  void* data = nullptr;
  std::size_t size = 0;
  bool onDevice = false;
  std::array<std::uint64_t, 2> scalar{};
  /// Of a tensor, as `trace::tensorParameter` lists it. The argument owns it.
  std::span<const std::int64_t> shape;
};

/// The bindings of all arguments in a row. One that is more than an array or a scalar lists its own.
template <class... Arguments>
auto bindingsOf(const Arguments&... arguments) {
  [[maybe_unused]] const auto ofOne = [](const auto& argument) {
    if constexpr (requires { argument.bindings(); })
      return argument.bindings();
    else
      return std::array{Binding(argument)};
  };
  std::array<Binding, (0 + ... + std::tuple_size_v<decltype(ofOne(arguments))>)> all;
  [[maybe_unused]] Binding* next = all.data();
  ((next = std::ranges::copy(ofOne(arguments), next).out), ...);
  return all;
}

/// Where the columns of a block lie in an array, in elements.
struct Strides {
  std::size_t row = 1;
  std::size_t column = 0;
};

template <class... T>
struct TypeList {};

}  // namespace detail

/// What every plan offers, whatever its arguments. Copies share one workspace; threads may share a plan, and its
/// runs then take turns on the device.
class PlanBase {
 public:
  /// Waits for the plan's work, and gives the earliest failed `require` since the last call. An index out of range
  /// is thrown as an `InputError`.
  [[nodiscard]] std::optional<LoopFailure> status() const;
  /// Like `status`, but throws the failure.
  void wait() const;

  [[nodiscard]] const Schedule& schedule() const;
  /// Empty if the schedule needed no inspection.
  [[nodiscard]] std::optional<GraphStatistics> statistics() const;
  /// Empty unless the plan is staged. Waits for the plan's work.
  [[nodiscard]] std::optional<StageStatistics> stages() const;
  /// Empty in the direct and parallel forms.
  [[nodiscard]] const Placement& placement() const;
  /// Device memory that the plan holds.
  [[nodiscard]] std::size_t bytes() const;
  /// The size of an array that the function returns.
  [[nodiscard]] std::size_t resultSize(std::size_t result = 0) const;

  /// Dependences with their source lines, graph statistics, the schedule and its reason, and what rules out a faster
  /// form.
  [[nodiscard]] std::string explain() const;
  [[nodiscard]] std::string emit(Stage stage) const;

  /// For solvers, which check the blocks themselves. Runs side by side on the columns of the live arguments, which are
  /// all arrays on the device. False, with nothing done, if this plan cannot.
  [[nodiscard]] bool runColumns(Stream stream, std::size_t columns, std::span<const detail::Binding> live,
                                std::span<const detail::Strides> strides) const;
  /// Does ahead of time what the first `runColumns` with that many would allocate and compile.
  void reserveColumns(std::size_t columns) const;

  explicit PlanBase(std::shared_ptr<runtime::PlanState> state) : state_(std::move(state)) {}

 protected:
  void runUntyped(Stream stream, std::span<const detail::Binding> live) const;
  void updateUntyped(Stream stream, std::span<const detail::Binding> coefficients) const;

 private:
  std::shared_ptr<runtime::PlanState> state_;
};

template <class LiveList, class FixedList>
class Plan;

/// A loop specialised to one pattern. With device arrays, `run` and `update` only enqueue work: they neither allocate
/// nor wait, and can be captured in a graph. With host arrays they copy, wait, and throw any failure.
template <class... Live, class... Coefficients>
class Plan<detail::TypeList<Live...>, detail::TypeList<Coefficients...>> : public PlanBase {
 public:
  using PlanBase::PlanBase;

  /// Takes the live arguments in their order, then an array for each one that the function returns.
  void run(Stream stream, Live... live) const { runUntyped(stream, detail::bindingsOf(live...)); }
  /// Takes all `Fixed` arguments in their order.
  void update(Stream stream, Coefficients... values) const { updateUntyped(stream, detail::bindingsOf(values...)); }
};

}  // namespace lcd
