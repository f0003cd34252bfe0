#pragma once

#include "runtime/backend.h"
#include "runtime/words.h"

namespace lcd::runtime {

/// The device memory of one plan. Its set-up is enqueued on the stream that the plan is made on.
class Workspace {
 public:
  Workspace(Device device, Stream stream) : device_(std::move(device)), stream_(stream) {}

  Word allocate(std::size_t bytes) {
    blocks_.push_back(device_.allocate(bytes));
    bytes_ += std::max(bytes, kSmallestAllocation);
    return addressOf(blocks_.back().get());
  }
  Word filled(std::size_t bytes, std::uint8_t byte) { return filled(bytes, byte, stream_); }
  Word filled(std::size_t bytes, std::uint8_t byte, Stream stream) {
    const Word address = allocate(bytes);
    backend().fill(pointerTo(address), byte, bytes, stream);
    return address;
  }
  Word copyOf(const void* data, std::size_t bytes) {
    const Word address = allocate(bytes);
    backend().copy(pointerTo(address), data, bytes, stream_);
    return address;
  }
  /// A copy from pageable memory has read its source when it returns.
  template <class T, class Allocator>
  Word copyOf(const std::vector<T, Allocator>& values) {
    return copyOf(values.data(), values.size() * sizeof(T));
  }

  [[nodiscard]] Backend& backend() const { return device_.backend(); }
  [[nodiscard]] Stream stream() const { return stream_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  Device device_;
  Stream stream_;
  std::vector<std::shared_ptr<void>> blocks_;
  std::size_t bytes_ = 0;
};

/// Waits for what `enqueue` puts on the workspace's stream, even if it throws: memory must not go back to the
/// allocator while it is in use.
void completely(const Workspace& workspace, auto enqueue) {
  try {
    enqueue();
  } catch (...) {
    workspace.backend().synchronize(workspace.stream());
    throw;
  }
  workspace.backend().synchronize(workspace.stream());
}

}  // namespace lcd::runtime
