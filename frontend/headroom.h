#pragma once

#include <sys/mman.h>

#include <new>

namespace lcd::frontend {

/// MLIR, LLVM and Z3 crash when an allocation fails. So before each use of them, this throws `std::bad_alloc` unless
/// the process can still get what a large loop takes to compile.
inline void requireHeadroom() {
  constexpr std::size_t kBytes = 64 << 20;
  void* probe = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (probe == MAP_FAILED) throw std::bad_alloc();
  munmap(probe, kBytes);
}

}  // namespace lcd::frontend
