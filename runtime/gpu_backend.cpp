#include <array>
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
  explicit GpuBackend(std::unique_ptr<const Driver> driver) : owned_(std::move(driver)) {}

  [[nodiscard]] const DeviceFacts& facts() const override { return driver_.facts(); }
  [[nodiscard]] bool usesHostMemory() const override { return false; }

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
