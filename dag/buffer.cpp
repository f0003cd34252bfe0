#include "dag/buffer.h"

#include <sys/mman.h>
#include <tbb/parallel_for.h>
#include <tbb/scalable_allocator.h>

#include <cstdlib>

namespace lcd::dag {
namespace {

constexpr std::size_t kHugePage = 2 << 20;
constexpr std::size_t kCacheLine = 64;

/// The kernel aligns a mapping to huge pages if its length is a multiple of them.
std::size_t mappedLength(std::size_t bytes) { return (bytes + kHugePage - 1) / kHugePage * kHugePage; }

void* mapHugePages(std::size_t bytes) {
  void* memory = mmap(nullptr, mappedLength(bytes), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  madvise(memory, mappedLength(bytes), MADV_HUGEPAGE);
  return memory;
}

/// All that planning keeps from one plan to the next. Its pages are touched as they are needed.
class Arena {
 public:
  static constexpr std::size_t kBytes = 128 << 20;

  static Arena& get() {
    // Never destroyed: static objects may hold buffers.
    static auto* const arena = new Arena;
    return *arena;
  }

  /// Null if there is no room.
  void* allocate(std::size_t bytes) {
    return pool_ && bytes <= kBytes / 8 ? rml::pool_aligned_malloc(pool_, bytes, kCacheLine) : nullptr;
  }
  /// False if the memory is not the arena's.
  bool release(void* memory) {
    if (!pool_ || reinterpret_cast<std::uintptr_t>(memory) - reinterpret_cast<std::uintptr_t>(first_) >= kBytes)
      return false;
    return rml::pool_free(pool_, memory), true;
  }

 private:
  Arena() : first_(mapHugePages(kBytes)) {
    const auto whole = [](std::intptr_t first, std::size_t& bytes) {
      bytes = kBytes;
      return reinterpret_cast<void*>(first);
    };
    const rml::MemPoolPolicy policy(whole, nullptr, 0, /*fixedPool=*/true);
    if (first_) rml::pool_create_v1(reinterpret_cast<std::intptr_t>(first_), &policy, &pool_);
  }

  void* first_;
  rml::MemoryPool* pool_ = nullptr;
};

}  // namespace

void* allocateBytes(std::size_t bytes) {
  bytes = std::max(bytes, kCacheLine);
  void* memory = Arena::get().allocate(bytes);
  if (!memory) memory = bytes >= kHugePage ? mapHugePages(bytes) : std::malloc(bytes);
  if (!memory) throw std::bad_alloc();
  return memory;
}

void releaseBytes(void* memory, std::size_t bytes) noexcept {
  if (Arena::get().release(memory)) return;
  if (bytes >= kHugePage)
    munmap(memory, mappedLength(bytes));
  else
    std::free(memory);
}

void forEachRange(std::size_t size, std::size_t grain, const std::function<void(std::size_t, std::size_t)>& visit) {
  if (size == 0) return;
  if (size <= grain) return visit(0, size);
  // Isolated, or this thread could pick up a caller's task that needs a lock which it holds.
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_for(tbb::blocked_range<std::size_t>(0, size, grain),
                      [&](const auto& range) { visit(range.begin(), range.end()); });
  });
}

}  // namespace lcd::dag
