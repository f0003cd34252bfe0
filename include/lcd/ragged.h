#pragma once

// Arrays whose rows, or columns, differ in length. Either is called a line here. docs/arrays.md is the reference.

#include <limits>

#include "lcd/tensor.h"

namespace lcd {
namespace detail {

/// `(i, j)` as the line and the place in it, or the other way round.
template <Order kOrder, class T>
std::array<T, 2> byLine(const T& i, const T& j) {
  return kOrder == Order::RowMajor ? std::array{i, j} : std::array{j, i};
}

}  // namespace detail

/// Owns its elements as a `Tensor` does. `RowMajor` has rows of different lengths, and `ColumnMajor` columns.
template <detail::Storable T, Order kOrder = Order::RowMajor>
class Ragged {
 public:
  /// Lines of those lengths, which hold zeros.
  Ragged(const Device& device, std::span<const std::int64_t> lengths) : Ragged(withRoomFor(device, lengths)) {
    std::ranges::copy(lengths, lengths_.onHost().data());
  }
  /// Empty lines, each of which `append` can fill up to its capacity.
  static Ragged withRoomFor(const Device& device, std::span<const std::int64_t> capacities) {
    Tensor<std::int64_t, 1> starts(device, {capacities.size() + 1});
    std::int64_t* start = starts.onHost().data();
    for (std::size_t line = 0; line < capacities.size(); ++line) {
      if (capacities[line] < 0 || capacities[line] > std::numeric_limits<std::int64_t>::max() - start[line])
        throw InputError("line " + std::to_string(line) + " of a ragged array cannot have " +
                         std::to_string(capacities[line]) + " elements");
      start[line + 1] = start[line] + capacities[line];
    }
    return Ragged(device, std::move(starts), capacities.size());
  }

  [[nodiscard]] std::size_t lines() const { return lengths_.size(); }
  [[nodiscard]] std::int64_t length(std::int64_t line) const { return lengths_(line); }

  /// One line, as a view of the host's copy. `readOnHost` leaves the device's copy current.
  TensorView<T, 1> onHost(std::int64_t line) { return values_.onHost().slice(sliceOf(line)); }
  [[nodiscard]] TensorView<const T, 1> readOnHost(std::int64_t line) const {
    return values_.readOnHost().slice(sliceOf(line));
  }
  const T& operator()(std::int64_t i, std::int64_t j) const {
    const auto [line, place] = detail::byLine<kOrder>(i, j);
    return readOnHost(line)(place);
  }
  void append(std::int64_t line, const T& value) {
    const std::int64_t end = *sliceOf(line).end;
    if (end == starts_(line + 1)) throw InputError("there is no room left in line " + std::to_string(line));
    values_.onHost()(end) = value;
    ++lengths_.onHost()(line);
  }

  /// What a loop takes: the device's copy.
  template <bool kWrites>
  class Argument {
    template <class U>
    using Element = std::conditional_t<kWrites, U, const U>;

   public:
    Argument(Element<Ragged>& array) : values_(array.values_), starts_(array.starts_), lengths_(array.lengths_) {}
    [[nodiscard]] std::array<detail::Binding, 3> bindings() const { return {values_.bindings()[0], starts_, lengths_}; }

   private:
    TensorView<Element<T>, 1> values_;
    ArrayView<const std::int64_t> starts_;
    ArrayView<Element<std::int64_t>> lengths_;
  };

 private:
  Ragged(const Device& device, Tensor<std::int64_t, 1> starts, std::size_t lines)
      : starts_(std::move(starts)), lengths_(device, {lines}), values_(device, {starts_(lines)}) {}

  [[nodiscard]] Slice sliceOf(std::int64_t line) const {
    const std::int64_t count = length(line);
    return {starts_(line), starts_(line) + count};
  }

  Tensor<std::int64_t, 1> starts_;
  Tensor<std::int64_t, 1> lengths_;
  Tensor<T, 1> values_;
};

namespace detail {

template <Storable T, Order kOrder, Role kRole>
class TracedRagged {
 public:
  TracedRagged(Handle values, Handle starts, Handle lengths) : values_(values), starts_(starts), lengths_(lengths) {}

  [[nodiscard]] Int lines() const { return lengths_.size(); }
  [[nodiscard]] Int length(const Subscript& line) const { return lengths_[line]; }

  auto operator()(const Subscript& i, const Subscript& j) const {
    const auto [line, place] = byLine<kOrder>(i, j);
    return element(line, place.index, length(line));
  }
  /// A full line is a failed `require`.
  void append(const Subscript& line, const Var<TypeOf<T>>& value) const
    requires(kRole == Role::Out)
  {
    const Int place = length(line);
    const Int capacity = starts_[{line.index + 1, line.where}] - starts_[line];
    require(place < capacity, "there is no room left in line", line.index, line.where);
    const auto store = [&] {
      element(line, place, capacity) = value;
      lengths_[line] = place + 1;
    };
    when(place < capacity, store, line.where);
  }

 private:
  [[nodiscard]] auto element(const Subscript& line, const Int& place, const Int& limit) const {
    const Int index(trace::element((starts_[line] + place).handle(), Int(0).handle(),
                                   byLine<kOrder>(line.index.handle(), place.handle()),
                                   byLine<kOrder>(lines().handle(), limit.handle())));
    return values_[{index, line.where}];
  }

  TracedArray<T, kRole> values_;
  In<std::int64_t> starts_;
  TracedArray<std::int64_t, kRole> lengths_;
};

template <class T, Order kOrder, Role kArrayRole>
struct Parameter<TracedRagged<T, kOrder, kArrayRole>> {
  static constexpr Role kRole = kArrayRole;
  using Argument = typename Ragged<T, kOrder>::template Argument<kRole == Role::Out>;
  static TracedRagged<T, kOrder, kRole> declare() {
    return {trace::tensorParameter(kScalarType<T>, kRole, 1),
            trace::partOfParameter(ScalarType::Int64, Role::In, "starts"),
            trace::partOfParameter(ScalarType::Int64, kRole, "lengths")};
  }
};

}  // namespace detail

/// Parameters for a `Ragged`. Its lengths, too, are read in every run.
template <class T, Order kOrder = Order::RowMajor>
using RaggedIn = detail::TracedRagged<T, kOrder, detail::Role::In>;
template <class T, Order kOrder = Order::RowMajor>
using RaggedOut = detail::TracedRagged<T, kOrder, detail::Role::Out>;

}  // namespace lcd
