#pragma once

#include <optional>
#include <span>

#include "codegen/machine_code.h"
#include "lcd/device.h"

namespace lcd::runtime {

using codegen::Word;

/// Even an empty array has an element 0 for a failed bounds check to read.
constexpr std::size_t kSmallestAllocation = 16;

struct Grid {
  std::int64_t blocks;
  int threads;
  std::size_t sharedBytes = 0;
};

class Kernel {
 public:
  virtual ~Kernel() = default;
  virtual void launch(const Grid& grid, std::span<const Word> words, Stream stream) const = 0;
};

/// Makes the uses of one workspace take turns, whatever streams they are on. Where work is done at once, it is idle.
class Turnstile {
 public:
  virtual ~Turnstile() = default;
  virtual void enter(Stream /*stream*/) {}
  virtual void leave(Stream /*stream*/) {}
  /// Whether the work that has entered goes into a graph.
  [[nodiscard]] virtual bool isCapturing() const { return false; }
  /// Waits on the host for all that has left.
  virtual void wait() {}
};

/// Holds the workspace for the work that is enqueued during its life.
void inTurn(Turnstile& turnstile, Stream stream, auto enqueue) {
  turnstile.enter(stream);
  try {
    enqueue();
  } catch (...) {
    turnstile.leave(stream);
    throw;
  }
  turnstile.leave(stream);
}

/// One device. Copies and fills take host or device addresses, and may return before they are done.
class Backend : public Allocator {
 public:
  [[nodiscard]] virtual const DeviceFacts& facts() const = 0;
  [[nodiscard]] virtual bool isPresent() const { return true; }
  [[nodiscard]] virtual bool usesHostMemory() const = 0;
  /// Throws an `InputError` about `name` if it is known that kernels cannot use this memory.
  virtual void checkReach(const void* memory, std::string_view name) const;

  virtual void copy(void* to, const void* from, std::size_t bytes, Stream stream) = 0;
  virtual void fill(void* to, std::uint8_t byte, std::size_t bytes, Stream stream) = 0;
  virtual void synchronize(Stream stream) = 0;
  /// Waits for every stream.
  virtual void synchronizeAll() {}
  virtual std::shared_ptr<const Stream> createStream() = 0;
  virtual std::unique_ptr<Turnstile> createTurnstile() = 0;
  virtual std::shared_ptr<const Kernel> load(const std::string& module) = 0;
};

std::shared_ptr<Backend> cpuBackend();
/// Throws a `DeviceError` that says why, if there is no such device.
std::shared_ptr<Backend> gpuBackend(Target target, int ordinal);
/// As in "CUDA device 1", if that GPU alone can use the memory. Only drivers that are loaded already are asked.
std::optional<std::string> gpuHolding(const void* memory);
DeviceFacts typicalCudaFacts(const std::string& arch);
DeviceFacts typicalHipFacts(const std::string& arch);
/// Plans for it are laid out in host memory, and their kernels do nothing.
std::shared_ptr<Backend> absentBackend(DeviceFacts facts);
/// Without a seed, it takes the one in LCD_SIM_SEED.
std::shared_ptr<Backend> simulatedBackend(Target target, std::optional<std::uint64_t> seed);

std::shared_ptr<const codegen::HostFunction> hostFunction(const std::string& module);

}  // namespace lcd::runtime
