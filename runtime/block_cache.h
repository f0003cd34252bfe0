#pragma once

#include <algorithm>
#include <bit>
#include <deque>
#include <mutex>

namespace lcd::runtime {

/// Device memory that was given back and can be handed out again. A driver takes longer to map a megabyte than a small
/// solve takes to run.
class BlockCache {
 public:
  static constexpr std::size_t kLargestBlock = 128 << 20;
  static constexpr std::size_t kMostBytes = 256 << 20;
  static constexpr std::size_t kMostBlocks = 256;

  /// The size to allocate, so that a block can serve similar requests too.
  static std::size_t rounded(std::size_t bytes) {
    const std::size_t step = std::max<std::size_t>(std::bit_floor(bytes) / 8, 256);
    return bytes > kLargestBlock ? bytes : (bytes + step - 1) / step * step;
  }

  /// Null if it holds no block of that size.
  void* take(std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(blocks_, bytes, &Block::bytes);
    if (found == blocks_.end()) return nullptr;
    void* memory = found->memory;
    bytes_ -= bytes;
    blocks_.erase(found);
    return memory;
  }

  void put(void* memory, std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    blocks_.push_front({memory, bytes});
    bytes_ += bytes;
  }

  /// Calls `release` for the oldest blocks, until it holds at most that much.
  void shrink(std::size_t bytes, const auto& release) {
    const std::scoped_lock lock(mutex_);
    for (; bytes_ > bytes || blocks_.size() > kMostBlocks; blocks_.pop_back()) {
      release(blocks_.back().memory);
      bytes_ -= blocks_.back().bytes;
    }
  }

 private:
  struct Block {
    void* memory;
    std::size_t bytes;
  };

  std::mutex mutex_;
  std::deque<Block> blocks_;
  std::size_t bytes_ = 0;
};

}  // namespace lcd::runtime
