#pragma once

// Arrays of 1 to 7 dimensions: the view, the owner, and their traced form. docs/arrays.md is the reference.

#include "lcd/detail/mirror.h"
#include "lcd/parallel.h"
#include "lcd/shape.h"

namespace lcd {

/// Elements in host or device memory, not owned.
template <class T, int kRank>
  requires(kRank >= 1 && kRank <= Shape::kMaxRank)
class TensorView {
 public:
  /// `memory` is a vector, a span, a `DeviceArray` or `onDevice(pointer, size)`.
  TensorView(ArrayView<T> memory, PerDimension<kRank> extents, Order order = Order::RowMajor, std::int64_t first = 0)
      : TensorView(memory, Shape(extents, order, first)) {}
  TensorView(ArrayView<T> memory, PerDimension<kRank> extents, PerDimension<kRank> strides, std::int64_t first = 0)
      : TensorView(memory, Shape(extents, strides, first)) {}
  TensorView(ArrayView<T> memory, const Shape& shape)
      : memory_(memory.data(), shape.span(), memory.onDevice()), shape_(shape) {
    if (shape.rank() != kRank)
      throw InputError("a view of rank " + std::to_string(kRank) + " cannot be " + Shape::describe(shape.words()));
    shape.checkFits(memory.size());
  }
  operator TensorView<const T, kRank>() const { return {memory_, shape_}; }
  /// The elements in the order of memory, which must have no gaps.
  template <class U>
    requires std::same_as<U, T> || std::same_as<U, const T>
  operator ArrayView<U>() const {
    shape_.checkDense();
    return memory_;
  }

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] std::int64_t extent(int dimension) const { return shape_.extent(dimension); }
  [[nodiscard]] T* data() const { return memory_.data(); }

  template <std::integral... I>
  T& operator()(I... subscripts) const {
    static_assert(sizeof...(I) == kRank, "a tensor takes one subscript for each dimension");
    if (memory_.onDevice()) throw InputError("the host cannot reach an element of a view of device memory");
    return data()[shape_.offsetOf(PerDimension<kRank>(subscripts...))];
  }

  /// Takes for each dimension a `Slice`, or one subscript, which drops the dimension.
  template <class... Picks>
  [[nodiscard]] auto slice(const Picks&... picks) const {
    static_assert(sizeof...(Picks) == kRank, "a slice takes one pick for each dimension");
    Shape shape = shape_;
    std::size_t offset = 0;
    int dimension = kRank;
    const auto take = [&]<class Pick>(const Pick& pick) {
      if constexpr (std::integral<Pick>)
        offset += shape.fix(--dimension, static_cast<std::int64_t>(pick));
      else
        offset += shape.narrow(--dimension, pick);
    };
    // From the last, so that dropping a dimension renumbers none that an error could still name.
    [&]<std::size_t... k>(std::index_sequence<k...>) {
      (take(std::get<kRank - 1 - k>(std::tie(picks...))), ...);
    }(std::index_sequence_for<Picks...>());
    T* start = data() && shape.size() ? data() + offset : data();
    return TensorView<T, (!std::integral<Picks> + ...)>({start, shape.span(), memory_.onDevice()}, shape);
  }

  [[nodiscard]] TensorView transposed(int dimension = 0, int other = kRank - 1) const {
    TensorView view = *this;
    view.shape_.swap(dimension, other);
    return view;
  }

  [[nodiscard]] std::array<detail::Binding, 1> bindings() const {
    detail::Binding binding(memory_);
    binding.shape = shape_.words();
    return {binding};
  }

 private:
  ArrayView<T> memory_;
  Shape shape_;
};

/// Owns elements that start as zeros, and keeps a host and a device copy of them coherent. Passing it to a loop gives
/// the device's. A view is good until the other side is next asked for. One thread at a time may use it.
template <detail::Storable T, int kRank>
class Tensor {
 public:
  Tensor(const Device& device, PerDimension<kRank> extents, Order order = Order::RowMajor, std::int64_t first = 0)
      : shape_(extents, order, first), mirror_(std::make_unique<detail::Mirror>(device, size() * sizeof(T))) {}
  explicit Tensor(PerDimension<kRank> extents, Order order = Order::RowMajor, std::int64_t first = 0)
      : Tensor(Device(), extents, order, first) {}

  /// Each transfers the elements if that side is stale. The first two make the other side stale.
  TensorView<T, kRank> onHost() { return view<T>(false); }
  TensorView<T, kRank> onDevice() { return view<T>(true); }
  TensorView<const T, kRank> readOnHost() const { return view<const T>(false); }   // NOLINT(modernize-use-nodiscard)
  TensorView<const T, kRank> readOnDevice() const { return view<const T>(true); }  // NOLINT(modernize-use-nodiscard)

  operator TensorView<T, kRank>() { return onDevice(); }
  operator TensorView<const T, kRank>() const { return readOnDevice(); }
  operator ArrayView<T>() { return onDevice(); }
  operator ArrayView<const T>() const { return readOnDevice(); }

  /// Reads one element. Writing goes through `onHost`.
  const T& operator()(std::integral auto... subscripts) const { return readOnHost()(subscripts...); }

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] std::int64_t extent(int dimension) const { return shape_.extent(dimension); }
  [[nodiscard]] std::size_t size() const { return shape_.size(); }
  /// How often the elements were copied between host and device.
  [[nodiscard]] std::size_t transfers() const { return mirror_->transfers(); }

 private:
  template <class U>
  [[nodiscard]] TensorView<U, kRank> view(bool onDevice) const {
    return {{static_cast<U*>(mirror_->at(onDevice, !std::is_const_v<U>)), size(), onDevice}, shape_};
  }

  Shape shape_;
  std::unique_ptr<detail::Mirror> mirror_;
};

namespace detail {

template <class Dimensions>
struct Subscripts;

/// One `Subscript` parameter for each dimension, so that each can record its source line.
template <int... kDimensions>
struct Subscripts<std::integer_sequence<int, kDimensions...>> {
  template <int>
  using Each = const Subscript&;

  template <class Array>
  struct Operator {
    auto operator()(Each<kDimensions>... at) const {
      constexpr int kRank = sizeof...(kDimensions);
      const Handle array = static_cast<const Array*>(this)->handle();
      const auto word = [&](int position) { return Int(trace::shapeWord(array, position)); };
      const Int first = word(0);
      const Int offset = (... + ((at.index - first) * word(1 + kRank + kDimensions)));
      const Int index(trace::element(offset.handle(), first.handle(), std::array{at.index.handle()...},
                                     std::array{word(1 + kDimensions).handle()...}));
      return typename Array::Plain(array)[Subscript(index, std::array{at.where...}.front())];
    }
  };
};

/// `In<T, kRank>` and its kin: `u(i, j, k)` is an element.
template <Storable T, Role kRole, int kRank>
class TracedArray
    : public Subscripts<std::make_integer_sequence<int, kRank>>::template Operator<TracedArray<T, kRole, kRank>> {
 public:
  using Plain = TracedArray<T, kRole>;

  explicit TracedArray(Handle handle) : handle_(handle) {}
  TracedArray(const TracedArray&) = default;
  template <Role kOther>
    requires(kRole == Role::In)
  TracedArray(const TracedArray<T, kOther, kRank>& other) : handle_(other.handle()) {}
  TracedArray& operator=(const TracedArray&) = delete;
  ~TracedArray() = default;

  [[nodiscard]] Int extent(int dimension) const {
    return Int(trace::shapeWord(handle_, Shape::wordOfExtent(kRank, dimension)));
  }
  /// The first subscript of every dimension, and the one past the last of one.
  [[nodiscard]] Int begin() const { return Int(trace::shapeWord(handle_, 0)); }
  [[nodiscard]] Int end(int dimension) const { return begin() + extent(dimension); }
  [[nodiscard]] Handle handle() const { return handle_; }

 private:
  Handle handle_;
};

template <class T, Role kArrayRole, int kRank>
  requires(kRank != 0)
struct Parameter<TracedArray<T, kArrayRole, kRank>> {
  static constexpr Role kRole = kArrayRole;
  using Argument = TensorView<std::conditional_t<kRole == Role::Out, T, const T>, kRank>;
  static Handle declare() { return trace::tensorParameter(kScalarType<T>, kRole, kRank); }
};

}  // namespace detail
}  // namespace lcd
