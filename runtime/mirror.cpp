#include "lcd/detail/mirror.h"

#include "runtime/backend.h"

namespace lcd::detail {

void* Mirror::at(bool onDevice, bool mayChange) {
  onDevice |= device_.backend().usesHostMemory();
  Copy& wanted = onDevice ? remote_ : host_;
  Copy& other = onDevice ? host_ : remote_;
  if (!wanted.isCurrent) {
    const Device owner = onDevice ? device_ : Device(Target::Cpu);
    if (!wanted.memory) wanted.memory = owner.allocate(bytes_);
    if (other.isCurrent) {
      device_.backend().synchronizeAll();
      device_.copy(wanted.memory.get(), other.memory.get(), bytes_);
      ++transfers_;
    } else {
      owner.backend().fill(wanted.memory.get(), 0, bytes_, {});
      owner.synchronize();
    }
    wanted.isCurrent = true;
  }
  if (mayChange) other.isCurrent = false;
  return wanted.memory.get();
}

}  // namespace lcd::detail
