#pragma once

// Stable sorts in ascending order, with NaNs last. Host memory goes to the standard library. A GPU has no library that
// lcd could call without a toolkit, so device memory gets a merge sort that is written in the DSL.

#include <algorithm>

#include "lcd/parallel.h"

namespace lcd {
namespace detail {

auto sortsBefore(const auto& a, const auto& b) {
  return a < b || (a == a && b != b);  // NOLINT(misc-redundant-expression): a NaN differs from itself
}

/// Merges neighbouring runs of `width` keys, and calls `move(from, to)` for each. A task finds where its `perTask`
/// outputs start in the two runs by bisection, so that no two tasks write the same element.
template <class Key>
void mergeRuns(const Out<Key>& keys, const Int& width, int perTask, const auto& move) {
  const Int n = keys.size();
  loop("merge", 0, n, perTask, [&](const Int& first) {
    const Int begin = first & -(2 * width);
    const Int middle = min(begin + width, n);
    const Int end = min(middle + width, n);
    const auto rightOf = [&](const Int& left) { return middle + first - left; };
    Int left = max(begin, first - (end - middle));
    Int limit = min(first, middle);
    loopWhile(
        [&] { return left < limit; },
        [&] {
          const Int probe = (left + limit) >> 1;
          when(sortsBefore(keys[rightOf(probe) - 1], keys[probe]), [&] { limit = probe; }, [&] { left = probe + 1; });
        });
    Int right = rightOf(left);
    loop("", first, min(first + perTask, n), [&](const Int& to) {
      const Bool takesRight = left == middle || (right < end && sortsBefore(keys[right], keys[left]));
      move(select(takesRight, right, left), to);
      when(takesRight, [&] { ++right; }, [&] { ++left; });
    });
  });
}

/// `payloads` are none, or one array that moves with the keys.
template <class Key, class... Payload>
void mergeSort(const Out<Key>& keys, const Out<Payload>&... payloads) {
  const Array<Key> spareKeys(keys.size());
  const std::tuple spare{Array<Payload>(payloads.size())...};
  const auto mergeTwice = [&](const Int& width, int perTask) {
    mergeRuns<Key>(keys, width, perTask, [&](const Int& from, const Int& to) {
      spareKeys[to] = keys[from];
      ((std::get<Array<Payload>>(spare)[to] = payloads[from]), ...);
    });
    mergeRuns<Key>(spareKeys, 2 * width, 2 * perTask, [&](const Int& from, const Int& to) {
      keys[to] = spareKeys[from];
      ((payloads[to] = std::get<Array<Payload>>(spare)[from]), ...);
    });
  };
  mergeTwice(1, 2);
  Int width = 4;
  loopWhile([&] { return width < keys.size(); },
            [&] {
              mergeTwice(width, 4);
              width *= 4;
            });
}

/// With each key's position to tell equal ones apart.
template <class Key, class... Payload>
void sortOnHost(ArrayView<Key> keys, ArrayView<Payload>... payloads) {
  std::vector<std::tuple<Key, std::size_t, Payload...>> records(keys.size());
  for (std::size_t k = 0; k < records.size(); ++k) records[k] = {keys.data()[k], k, payloads.data()[k]...};
  std::ranges::sort(records, [](const auto& a, const auto& b) {
    return sortsBefore(std::get<0>(a), std::get<0>(b)) ||
           (std::get<1>(a) < std::get<1>(b) && !sortsBefore(std::get<0>(b), std::get<0>(a)));
  });
  for (std::size_t k = 0; k < records.size(); ++k)
    std::tie(keys.data()[k], std::ignore, payloads.data()[k]...) = records[k];
}

template <class Key, class... Payload>
void sort(const Device& device, Stream stream, ArrayView<Key> keys, ArrayView<Payload>... payloads) {
  if (device.facts().target == Target::Cpu || !(keys.onDevice() || ... || payloads.onDevice()))
    return sortOnHost(keys, payloads...);
  const auto traced = [](const Out<Key>& k, const Out<Payload>&... p) { mergeSort<Key, Payload...>(k, p...); };
  lcd::parallel(traced, {.block_map = "merge", .device = device})(stream, keys, payloads...);
}

}  // namespace detail

/// Sorts after the work on `stream`, and waits.
template <detail::Ordered Key>
void stableSort(const Device& device, std::type_identity_t<ArrayView<Key>> keys, Stream stream = {}) {
  detail::sort(device, stream, keys);
}

template <detail::Ordered Key, detail::Storable Value>
void stableSort(const Device& device, std::type_identity_t<ArrayView<Key>> keys,
                std::type_identity_t<ArrayView<Value>> values, Stream stream = {}) {
  if (keys.size() != values.size())
    throw InputError("cannot sort " + std::to_string(keys.size()) + " keys with " + std::to_string(values.size()) +
                     " values");
  detail::sort(device, stream, keys, values);
}

}  // namespace lcd
