#include "dag/buffer.h"

#include <sys/mman.h>
#include <tbb/parallel_for.h>
#include <tbb/scalable_allocator.h>

namespace lcd::dag {
namespace {

constexpr std::size_t kHugePage = 2 << 20;
constexpr std::size_t kCacheLine = 64;

/// Such a block goes back to the system at once, so that a large plan leaves no memory behind.
bool isLarge(std::size_t bytes) { return bytes >= 2 * kHugePage; }

/// The kernel aligns a mapping to huge pages if its length is a multiple of them.
std::size_t mappedLength(std::size_t bytes) { return (bytes + kHugePage - 1) / kHugePage * kHugePage; }

void* mapHugePages(std::size_t bytes) {
  void* memory = mmap(nullptr, mappedLength(bytes), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  madvise(memory, mappedLength(bytes), MADV_HUGEPAGE);
  return memory;
}

}  // namespace

void* allocateBytes(std::size_t bytes) {
  void* memory =
      isLarge(bytes) ? mapHugePages(bytes) : scalable_aligned_malloc(std::max(bytes, kCacheLine), kCacheLine);
  if (!memory) throw std::bad_alloc();
  return memory;
}

void releaseBytes(void* memory, std::size_t bytes) noexcept {
  if (isLarge(bytes))
    munmap(memory, mappedLength(bytes));
  else
    scalable_aligned_free(memory);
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
