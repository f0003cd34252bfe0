#include <fmt/format.h>

#include <atomic>
#include <charconv>
#include <cstdlib>
#include <cstring>

#include "lcd/schedule.h"
#include "runtime/code_cache.h"
#include "simulator/fault_injection.h"
#include "simulator/launch.h"
#include "simulator/memory.h"

namespace lcd::runtime {
namespace {

// A small device is quick to simulate, and cuts even a small graph into several tiles.
constexpr int kMultiprocessors = 1;
constexpr int kMaxThreads = 256;
constexpr int kSharedBytes = 8 << 10;

std::uint64_t seedFromEnvironment() {
  const char* text = std::getenv("LCD_SIM_SEED");
  if (!text) return 1;
  std::uint64_t seed = 0;
  const auto [end, error] = std::from_chars(text, text + std::strlen(text), seed);
  if (error != std::errc() || *end)
    throw InputError(fmt::format("LCD_SIM_SEED must be a whole number from 0 up, not \"{}\"", text));
  return seed;
}

class SimulatedKernel final : public Kernel {
 public:
  SimulatedKernel(const std::string& module, simulator::Machine machine) : machine_(machine) {
    // Never destroyed: LLVM's own statics may be gone by then.
    static auto* const cache = new CodeCache<simulator::Program>;
    program_ = cache->get(module);
  }

  void launch(const Grid& grid, std::span<const Word> words, Stream /*stream*/) const override {
    if (grid.blocks < 1 || grid.threads < 1 || grid.threads > kMaxThreads || grid.sharedBytes > kSharedBytes)
      throw DeviceError(fmt::format("sim{} cannot launch {} blocks of {} threads and {} bytes of shared memory",
                                    machine_.lanes, grid.blocks, grid.threads, grid.sharedBytes));
    simulate(*program_, machine_, grid, words, launches_++);
  }

 private:
  std::shared_ptr<const simulator::Program> program_;
  simulator::Machine machine_;
  mutable std::atomic<std::uint64_t> launches_ = 0;
};

/// Like the CPU it does its work at once, but kernels can reach only its own memory.
class SimulatedBackend final : public Backend {
 public:
  SimulatedBackend(Target target, std::uint64_t seed)
      : machine_{target == Target::Sim32 ? 32 : 64, target == Target::Sim64, seed},
        facts_{target,           fmt::format("simulated GPU of {} lanes", machine_.lanes),
               toString(target), machine_.lanes,
               kMultiprocessors, kMaxThreads,
               kSharedBytes} {}

  [[nodiscard]] const DeviceFacts& facts() const override { return facts_; }
  [[nodiscard]] bool usesHostMemory() const override { return false; }
  void* allocate(std::size_t bytes) override { return simulator::allocate(bytes); }
  void deallocate(void* memory, std::size_t /*bytes*/) noexcept override { simulator::deallocate(memory); }
  void copy(void* to, const void* from, std::size_t bytes, Stream stream) override {
    host_->copy(to, from, bytes, stream);
  }
  void fill(void* to, std::uint8_t byte, std::size_t bytes, Stream stream) override {
    host_->fill(to, byte, bytes, stream);
  }
  void synchronize(Stream /*stream*/) override {}
  std::shared_ptr<const Stream> createStream() override { return host_->createStream(); }
  std::unique_ptr<Turnstile> createTurnstile() override { return host_->createTurnstile(); }
  std::shared_ptr<const Kernel> load(const std::string& module) override {
    return std::make_shared<SimulatedKernel>(rewrite ? rewrite(module) : module, machine_);
  }

  std::function<std::string(std::string)> rewrite;

 private:
  simulator::Machine machine_;
  DeviceFacts facts_;
  std::shared_ptr<Backend> host_ = cpuBackend();
};

}  // namespace

std::shared_ptr<Backend> simulatedBackend(Target target, std::optional<std::uint64_t> seed) {
  if (target != Target::Sim32 && target != Target::Sim64)
    throw InputError(fmt::format("the simulated targets are sim32 and sim64, not {}", toString(target)));
  return std::make_shared<SimulatedBackend>(target, seed ? *seed : seedFromEnvironment());
}

}  // namespace lcd::runtime

void lcd::simulator::rewriteKernels(const Device& device, std::function<std::string(std::string)> rewrite) {
  auto* backend = dynamic_cast<runtime::SimulatedBackend*>(&device.backend());
  if (!backend) throw InputError("only a simulated device can rewrite its kernels");
  backend->rewrite = std::move(rewrite);
}
