#include "lcd/device.h"

#include <fmt/format.h>

#include <utility>

#include "runtime/backend.h"

namespace lcd {
namespace {

std::shared_ptr<runtime::Backend> open(Target target, int ordinal) {
  switch (target) {
    case Target::Auto: {
      static const Target first = Device::available(Target::Cuda)  ? Target::Cuda
                                  : Device::available(Target::Hip) ? Target::Hip
                                                                   : Target::Cpu;
      return open(first, ordinal);
    }
    case Target::Sim32:
    case Target::Sim64:
      if (ordinal != 0) throw DeviceError(fmt::format("there is no simulated device {}", ordinal));
      return runtime::simulatedBackend(target, std::nullopt);
    case Target::Cuda:
    case Target::Hip: return runtime::gpuBackend(target, ordinal);
    case Target::Cpu:
      if (ordinal != 0) throw DeviceError(fmt::format("there is no CPU device {}", ordinal));
      return runtime::cpuBackend();
    default: throw InputError("there is no such target");
  }
}

}  // namespace

void runtime::Backend::checkReach(const void* memory, std::string_view name) const {
  if (const auto gpu = gpuHolding(memory))
    throw InputError(
        fmt::format("{} is in the memory of {}, but is used on another device ({})", name, *gpu, facts().name));
}

Device::Device(Target target, int ordinal) : backend_(open(target, ordinal)) {}

bool Device::available(Target target) {
  try {
    return open(target, 0) != nullptr;
  } catch (const DeviceError&) {
    return false;
  }
}

Device Device::described(Target target, const std::string& arch) {
  if (target == Target::Cuda) return Device(runtime::absentBackend(runtime::typicalCudaFacts(arch)));
  if (target == Target::Hip) return Device(runtime::absentBackend(runtime::typicalHipFacts(arch)));
  Device present(target);
  if (!arch.empty() && arch != present.facts().arch)
    throw InputError(fmt::format("the architecture \"{}\" needs a GPU target, such as cuda", arch));
  return Device(runtime::absentBackend(present.facts()));
}

Device Device::simulated(Target target, std::uint64_t seed) { return Device(runtime::simulatedBackend(target, seed)); }

Device Device::withAllocator(std::shared_ptr<Allocator> allocator) const {
  Device device = *this;
  device.allocator_ = std::move(allocator);
  return device;
}

const DeviceFacts& Device::facts() const { return backend_->facts(); }

std::shared_ptr<const Stream> Device::createStream() const { return backend_->createStream(); }

void Device::synchronize(Stream stream) const { backend_->synchronize(stream); }

std::shared_ptr<void> Device::allocate(std::size_t bytes) const {
  bytes = std::max(bytes, runtime::kSmallestAllocation);
  const std::shared_ptr<Allocator> source = allocator_ ? allocator_ : backend_;
  // An allocator that rounds such a size up would wrap around.
  void* memory = std::in_range<std::ptrdiff_t>(bytes) ? source->allocate(bytes) : nullptr;
  if (!memory) throw OutOfMemory(fmt::format("out of memory on {}: cannot allocate {} bytes", facts().name, bytes));
  return {memory, [source, bytes](void* allocated) { source->deallocate(allocated, bytes); }};
}

void Device::copy(void* to, const void* from, std::size_t bytes, Stream stream) const {
  // A GPU's driver copies between any two places.
  if (bytes > 0 && facts().target != Target::Cuda && facts().target != Target::Hip)
    for (const void* memory : {static_cast<const void*>(to), from}) backend_->checkReach(memory, "an array");
  backend_->copy(to, from, bytes, stream);
  backend_->synchronize(stream);
}

}  // namespace lcd
