#pragma once

#include <optional>

#include "lcd/device.h"

namespace lcd::detail {

/// The same entries, grouped by their index. Each group keeps their order, so sums over it are repeatable.
template <class I>
struct TransposedPattern {
  DeviceArray<I> offsets;
  DeviceArray<I> indices;
  /// Where each entry was.
  DeviceArray<I> positions;
};

/// Transposes a valid, square pattern on a GPU, and waits. Empty if a group is too long to be put in order there.
template <class I>
std::optional<TransposedPattern<I>> transposeOnGpu(const Device& device, Stream stream, ArrayView<const I> offsets,
                                                   ArrayView<const I> indices);

}  // namespace lcd::detail
