#include "interop/c/zero_based.h"

#include <algorithm>
#include <limits>
#include <typeinfo>

#include "lcd/parallel.h"

namespace lcd::c {

template <class I>
ZeroBased<I>::ZeroBased(ArrayView<const I> array, int base, const Device& device, Stream stream) : view_(array) {
  if (base == 0 || array.size() == 0) return;
  // The least integer has none below it, and is out of range either way.
  constexpr I kLeast = std::numeric_limits<I>::min() + 1;
  if (!array.onDevice()) {
    onHost_.resize(array.size());
    std::transform(array.data(), array.data() + array.size(), onHost_.begin(),
                   [=](I index) { return std::max(index, kLeast) - 1; });
    view_ = onHost_;
    return;
  }
  onDevice_.emplace(device, array.size());
  const auto subtractOne = [=](const In<I>& from, const Out<I>& to) {
    loop("i", 0, from.size(), [&](const Int& i) { to[i] = max(Int(from[i]), Int(std::int64_t{kLeast})) - 1; });
  };
  // With an identity, it is traced only once.
  detail::parallel(std::function(subtractOne), {.device = device}, typeid(subtractOne).name())(stream, array,
                                                                                               *onDevice_);
  view_ = *onDevice_;
}

template class ZeroBased<std::int32_t>;
template class ZeroBased<std::int64_t>;

}  // namespace lcd::c
