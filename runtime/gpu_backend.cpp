#include <fmt/core.h>

#include <array>
#include <atomic>
#include <map>

#include "runtime/backend.h"
#include "runtime/block_cache.h"
#include "runtime/code_cache.h"
#include "runtime/gpu_driver.h"

namespace lcd::runtime {
namespace {

using gpu::Driver;
using gpu::Handle;

/// Makes a device current, and puts the caller's back afterwards.
class Current {
 public:
  explicit Current(const Driver& driver) : driver_(driver), previous_(driver.makeCurrent()) {}
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current() {
    if (previous_) driver_.restore(*previous_);
  }

 private:
  const Driver& driver_;
  std::optional<int> previous_;
};

/// Releases something with its device current. Nothing can be done about a failure.
void release(const Driver& driver, const auto& call, Handle handle) noexcept {
  try {
    const Current current(driver);
    call.unchecked(handle);
  } catch (const DeviceError&) {
    call.unchecked(handle);
  }
}

/// Nothing if the driver does not know the memory.
std::optional<int> attributeOf(const Driver& driver, const void* memory, int attribute) {
  const Current current(driver);
  int value = 0;
  return driver.pointerAttribute.unchecked(&value, attribute, memory) == 0 ? std::optional(value) : std::nullopt;
}

/// For each vendor, a driver that has been opened, or null.
std::array<std::atomic<const Driver*>, 2> openDrivers;

class GpuKernel final : public Kernel {
 public:
  GpuKernel(const std::string& module, const Driver& driver) : driver_(driver), code_(driver.compile(module)) {
    const Current current(driver_);
    module_ = driver_.loadModule(code_);
    try {
      driver_.function(&function_, module_, "entry");
      driver_.allowSharedMemory(function_);
    } catch (const DeviceError&) {
      driver_.unloadModule.unchecked(module_);
      throw;
    }
  }
  GpuKernel(const GpuKernel&) = delete;
  GpuKernel& operator=(const GpuKernel&) = delete;
  ~GpuKernel() override { release(driver_, driver_.unloadModule, module_); }

  void launch(const Grid& grid, std::span<const Word> words, Stream stream) const override {
    const Current current(driver_);
    std::size_t bytes = words.size_bytes();
    std::array<void*, 5> extra{reinterpret_cast<void*>(gpu::kParameterBuffer), const_cast<Word*>(words.data()),
                               reinterpret_cast<void*>(gpu::kParameterBytes), &bytes,
                               reinterpret_cast<void*>(driver_.endOfParameters())};
    driver_.launch(function_, grid.blocks, 1, 1, grid.threads, 1, 1, grid.sharedBytes, stream.handle(), nullptr,
                   extra.data());
  }

 private:
  const Driver& driver_;
  /// HIP may keep pointers into it.
  std::string code_;
  Handle module_ = nullptr;
  Handle function_ = nullptr;
};

class GpuTurnstile final : public Turnstile {
 public:
  explicit GpuTurnstile(const Driver& driver) : driver_(driver) {
    const Current current(driver_);
    driver_.createEvent(&event_, gpu::kEventDisableTiming);
  }
  GpuTurnstile(const GpuTurnstile&) = delete;
  GpuTurnstile& operator=(const GpuTurnstile&) = delete;
  ~GpuTurnstile() override { driver_.destroyEvent.unchecked(event_); }

  void enter(Stream stream) override {
    const Current current(driver_);
    int capturing = 0;
    driver_.isCapturing(stream.handle(), &capturing);
    flags_ = capturing ? gpu::kEventExternal : 0;
    // A captured run may be replayed on any stream from now on.
    wasCaptured_ |= capturing != 0;
    const bool isPerThread = reinterpret_cast<std::uintptr_t>(stream.handle()) == gpu::kPerThreadStream;
    if (wasCaptured_ || isPerThread || stream.handle() != lastStream_)
      driver_.streamWaitEvent(stream.handle(), event_, flags_);
  }
  void leave(Stream stream) override {
    const Current current(driver_);
    driver_.recordEvent(event_, stream.handle(), flags_);
    lastStream_ = stream.handle();
  }
  [[nodiscard]] bool isCapturing() const override { return flags_ != 0; }
  void wait() override {
    const Current current(driver_);
    driver_.synchronizeEvent(event_);
  }

 private:
  const Driver& driver_;
  Handle event_ = nullptr;
  Handle lastStream_ = nullptr;
  unsigned flags_ = 0;
  bool wasCaptured_ = false;
};

class GpuBackend final : public Backend {
 public:
  explicit GpuBackend(std::unique_ptr<const Driver> driver) : owned_(std::move(driver)) {
    openDrivers[driver_.facts().target == Target::Hip] = &driver_;
  }

  [[nodiscard]] const DeviceFacts& facts() const override { return driver_.facts(); }
  [[nodiscard]] bool usesHostMemory() const override { return false; }
  void checkReach(const void* memory, std::string_view name) const override {
    if (attributeOf(driver_, memory, gpu::kDeviceOrdinal) == driver_.ordinal()) return;
    Backend::checkReach(memory, name);
    if (!attributeOf(driver_, memory, gpu::kMemoryType) && !driver_.reachesAllHostMemory())
      throw InputError(
          fmt::format("{} is passed as device memory, but is host memory, which {} cannot reach", name, facts().name));
  }

  void* allocate(std::size_t bytes) override {
    bytes = BlockCache::rounded(bytes);
    void* memory = blocks_.take(bytes);
    if (memory) return memory;
    const Current current(driver_);
    auto result = driver_.allocate.unchecked(&memory, bytes);
    if (result == gpu::kOutOfMemory) {
      keepAtMost(0);
      result = driver_.allocate.unchecked(&memory, bytes);
    }
    if (result == gpu::kOutOfMemory) return nullptr;
    driver_.allocate.check(result);
    return memory;
  }
  void deallocate(void* memory, std::size_t bytes) noexcept override {
    if (bytes > BlockCache::kLargestBlock || !driver_.awaitAllWork()) return release(driver_, driver_.free, memory);
    blocks_.put(memory, BlockCache::rounded(bytes));
    keepAtMost(BlockCache::kMostBytes);
  }
  void copy(void* to, const void* from, std::size_t bytes, Stream stream) override {
    const Current current(driver_);
    if (bytes) driver_.copy(to, from, bytes, stream.handle());
  }
  void fill(void* to, std::uint8_t byte, std::size_t bytes, Stream stream) override {
    const Current current(driver_);
    if (bytes) driver_.fill(to, byte, bytes, stream.handle());
  }
  void synchronize(Stream stream) override {
    const Current current(driver_);
    driver_.synchronizeStream(stream.handle());
  }
  void synchronizeAll() override {
    const Current current(driver_);
    driver_.synchronizeDevice();
  }
  std::shared_ptr<const Stream> createStream() override {
    const Current current(driver_);
    Handle handle = nullptr;
    driver_.createStream(&handle, gpu::kStreamNonBlocking);
    return {new Stream(handle), [this](const Stream* stream) {
              driver_.destroyStream.unchecked(stream->handle());
              delete stream;
            }};
  }
  std::unique_ptr<Turnstile> createTurnstile() override { return std::make_unique<GpuTurnstile>(driver_); }
  std::shared_ptr<const Kernel> load(const std::string& module) override { return kernels_.get(module, driver_); }

 private:
  void keepAtMost(std::size_t bytes) {
    blocks_.shrink(bytes, [&](void* memory) { release(driver_, driver_.free, memory); });
  }

  std::unique_ptr<const Driver> owned_;
  const Driver& driver_ = *owned_;
  CodeCache<GpuKernel> kernels_;
  BlockCache blocks_;
};

}  // namespace

std::optional<std::string> gpuHolding(const void* memory) {
  for (const Driver* driver : openDrivers) {
    if (!driver) continue;
    const auto attribute = [&](int which) { return attributeOf(*driver, memory, which).value_or(0); };
    if (attribute(gpu::kMemoryType) == gpu::kDeviceMemory && !attribute(gpu::kIsManaged))
      return fmt::format("{} device {}", driver->vendor(), attribute(gpu::kDeviceOrdinal));
  }
  return std::nullopt;
}

std::shared_ptr<Backend> gpuBackend(Target target, int ordinal) {
  static std::mutex mutex;
  // Never destroyed: the driver may have shut down by then.
  static auto* const backends = new std::map<std::pair<Target, int>, std::shared_ptr<Backend>>;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<Backend>& backend = (*backends)[{target, ordinal}];
  if (!backend)
    backend = std::make_shared<GpuBackend>(target == Target::Cuda ? gpu::openCuda(ordinal) : gpu::openHip(ordinal));
  return backend;
}

}  // namespace lcd::runtime
