#include "lcd/detail/transposition.h"

#include "runtime/device_sort.h"

namespace lcd::detail {

template <class I>
std::optional<TransposedPattern<I>> transposeOnGpu(const Device& device, Stream stream, ArrayView<const I> offsets,
                                                   ArrayView<const I> indices) {
  using namespace runtime;
  using Name = codegen::SortWord;
  using enum codegen::SortStep;
  TransposedPattern<I> result{{device, offsets.size()}, {device, indices.size()}, {device, indices.size()}};
  DeviceSort sort(device, stream, sizeof(I), indices.size());
  const auto reachable = [&](ArrayView<const I> array) {
    return array.onDevice() ? addressOf(array.data()) : sort.scratch().copyOf(array.data(), array.size() * sizeof(I));
  };
  I isTooLong = 0;
  completely(sort.scratch(), [&] {
    sort[Name::Segments] = offsets.size() - 1;
    sort[Name::Offsets] = reachable(offsets);
    sort[Name::Keys] = reachable(indices);
    sort[Name::NewIndices] = addressOf(result.indices.data());
    sort[Name::Positions] = addressOf(result.positions.data());
    sort[Name::Unordered] = sort.scratch().allocate(indices.size() * sizeof(I));
    sort.countAndScan(CountKeys, addressOf(result.offsets.data()), offsets.size());
    sort.run(PlaceKeys);
    sort.run(OrderGroups);
    device.backend().copy(&isTooLong, pointerTo(sort[Name::Summary]), sizeof isTooLong, stream);
  });
  return isTooLong ? std::nullopt : std::optional(std::move(result));
}

template std::optional<TransposedPattern<std::int32_t>> transposeOnGpu(const Device&, Stream,
                                                                       ArrayView<const std::int32_t>,
                                                                       ArrayView<const std::int32_t>);
template std::optional<TransposedPattern<std::int64_t>> transposeOnGpu(const Device&, Stream,
                                                                       ArrayView<const std::int64_t>,
                                                                       ArrayView<const std::int64_t>);

}  // namespace lcd::detail
