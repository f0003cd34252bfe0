#pragma once

// Flat arrays, and passes over them on all cores.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <vector>

namespace lcd::dag {

/// Page faults would cost more than most passes. So small blocks are recycled, and large ones get huge pages.
void* allocateBytes(std::size_t bytes);
void releaseBytes(void* memory, std::size_t bytes) noexcept;

template <class T>
struct BufferAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming): the standard's name

  BufferAllocator() = default;
  template <class Other>
  BufferAllocator(const BufferAllocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocateBytes(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t count) noexcept {
    releaseBytes(static_cast<void*>(memory), count * sizeof(T));
  }
  void construct(T* element) { new (static_cast<void*>(element)) T; }
  bool operator==(const BufferAllocator&) const = default;
};

/// A vector whose new elements are uninitialised unless a value is given, so that the pass which fills them is the
/// first to touch their pages.
template <class T>
using Buffer = std::vector<T, BufferAllocator<T>>;

/// Items of a few nanoseconds each that are worth handing to another core.
constexpr std::size_t kLightGrain = 8192;

/// The grain for `items` that have `work` light items among them.
constexpr std::size_t grainFor(std::size_t items, std::size_t work) { return kLightGrain * items / (work + 1) + 1; }

/// Calls `visit(begin, end)`, in parallel, for ranges that cover 0 to `size`. None with up to `grain` items is split.
void forEachRange(std::size_t size, std::size_t grain, const std::function<void(std::size_t, std::size_t)>& visit);

void forEachIndex(std::size_t size, std::size_t grain, const auto& visit) {
  forEachRange(size, grain, [&](std::size_t begin, std::size_t end) {
    for (std::size_t index = begin; index < end; ++index) visit(index);
  });
}

/// Even parts of a range, for passes that count, scan and fill. They depend on the size alone, not on the machine.
class Parts {
 public:
  static constexpr std::size_t kMost = 64;

  Parts(std::size_t items, std::size_t grain, std::size_t most = kMost)
      : items_(items), count_(std::max<std::size_t>(std::min(items / grain, most), 1)) {}

  [[nodiscard]] std::size_t size() const { return count_; }
  /// Calls `visit(part, begin, end)` for each, in parallel.
  void forEach(const auto& visit) const {
    forEachIndex(count_, 1,
                 [&](std::size_t part) { visit(part, items_ * part / count_, items_ * (part + 1) / count_); });
  }

 private:
  std::size_t items_;
  std::size_t count_;
};

template <class T>
Buffer<T> filledBuffer(std::size_t size, T value) {
  Buffer<T> buffer(size);
  forEachRange(size, 8 * kLightGrain,
               [&](std::size_t begin, std::size_t end) { std::fill(&buffer[begin], buffer.data() + end, value); });
  return buffer;
}

}  // namespace lcd::dag
