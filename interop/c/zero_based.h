#pragma once

#include <optional>
#include <vector>

#include "lcd/device.h"

namespace lcd::c {

/// Offsets or indices that count from 0: the caller's own if they do, and else a copy in the same kind of memory.
template <class I>
class ZeroBased {
 public:
  ZeroBased(ArrayView<const I> array, int base, const Device& device, Stream stream);

  [[nodiscard]] ArrayView<const I> view() const { return view_; }

 private:
  ArrayView<const I> view_;
  std::vector<I> onHost_;
  std::optional<DeviceArray<I>> onDevice_;
};

}  // namespace lcd::c
