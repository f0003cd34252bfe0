#pragma once

// The calls that lcd makes of CUDA's driver or HIP's runtime, which are nearly twins. Both are loaded at run time, so
// building needs no toolkit.

#include <dlfcn.h>

#include <optional>

#include "runtime/backend.h"

namespace lcd::runtime::gpu {

using Result = int;
using Handle = void*;

// Both vendors give these the same values.
constexpr Result kOutOfMemory = 2;
constexpr unsigned kStreamNonBlocking = 1;
constexpr unsigned kEventDisableTiming = 2;
/// In a capture, makes the record or wait a node of the graph that deals with the real event.
constexpr unsigned kEventExternal = 1;
constexpr int kMemoryType = 2;
constexpr int kIsManaged = 8;
constexpr int kDeviceOrdinal = 9;
constexpr int kDeviceMemory = 2;
constexpr std::uintptr_t kPerThreadStream = 2;
constexpr std::uintptr_t kParameterBuffer = 1;
constexpr std::uintptr_t kParameterBytes = 2;

struct Library {
  /// `Cuda` or `Hip`.
  Target target;
  void* handle;
  /// Starts the message about a missing function.
  const char* tooOld;
};

/// One device, through its vendor's library.
class Driver {
  Library library_;
  int ordinal_;

 protected:
  template <class Function>
  Function* find(const char* name) const {
    void* function = dlsym(library_.handle, name);
    if (!function) throw DeviceError(std::string(library_.tooOld) + ": it has no " + name);
    return reinterpret_cast<Function*>(function);
  }

  template <class... Args>
  class Call {
   public:
    Call(const Driver* driver, const char* name)
        : driver_(driver), name_(name), function_(driver->find<Result(Args...)>(name)) {}
    Call(const Driver* driver, const char* cudaName, const char* hipName)
        : Call(driver, driver->isCuda() ? cudaName : hipName) {}

    void operator()(Args... args) const { check(function_(args...)); }
    Result unchecked(Args... args) const { return function_(args...); }
    void check(Result result, const std::string& detail = {}) const {
      if (result == 0) return;
      const char* text = driver_->errorText(result);
      throw DeviceError(driver_->vendor() + ": " + name_ + " failed: " + (text ? text : "unknown error") + detail);
    }

   private:
    const Driver* driver_;
    const char* name_;
    Result (*function_)(Args...);
  };

 public:
  Driver(const Library& library, int ordinal) : library_(library), ordinal_(ordinal) {}
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  virtual ~Driver() = default;

  [[nodiscard]] std::string vendor() const { return isCuda() ? "CUDA" : "HIP"; }
  [[nodiscard]] int ordinal() const { return ordinal_; }
  [[nodiscard]] virtual const DeviceFacts& facts() const = 0;
  /// Whether kernels can use memory that the driver has never seen.
  [[nodiscard]] virtual bool reachesAllHostMemory() const { return false; }
  /// Makes this the thread's device. If that changed anything, it gives what `restore` needs to undo it.
  [[nodiscard]] virtual std::optional<int> makeCurrent() const = 0;
  virtual void restore(int previous) const = 0;
  virtual void copy(void* to, const void* from, std::size_t bytes, Handle stream) const = 0;
  /// Waits as freeing memory does, so that a block can be used again instead. False if it did not.
  [[nodiscard]] virtual bool awaitAllWork() const { return false; }
  /// What `loadModule` takes for a generated module.
  [[nodiscard]] virtual std::string compile(const std::string& module) const = 0;
  [[nodiscard]] virtual Handle loadModule(const std::string& code) const = 0;
  /// Lets launches of the function ask for all the shared memory that the facts name.
  virtual void allowSharedMemory(Handle function) const = 0;
  /// Ends the list of a launch's extra parameters.
  [[nodiscard]] virtual std::uintptr_t endOfParameters() const = 0;

  Call<unsigned> init{this, "cuInit", "hipInit"};
  Call<void**, std::size_t> allocate{this, "cuMemAlloc_v2", "hipMalloc"};
  Call<void*> free{this, "cuMemFree_v2", "hipFree"};
  Call<void*, int, const void*> pointerAttribute{this, "cuPointerGetAttribute", "hipPointerGetAttribute"};
  Call<void*, unsigned char, std::size_t, Handle> fill{this, "cuMemsetD8Async", "hipMemsetD8Async"};
  Call<Handle*, unsigned> createStream{this, "cuStreamCreate", "hipStreamCreateWithFlags"};
  Call<Handle> destroyStream{this, "cuStreamDestroy_v2", "hipStreamDestroy"};
  Call<Handle> synchronizeStream{this, "cuStreamSynchronize", "hipStreamSynchronize"};
  Call<> synchronizeDevice{this, "cuCtxSynchronize", "hipDeviceSynchronize"};
  Call<Handle, int*> isCapturing{this, "cuStreamIsCapturing", "hipStreamIsCapturing"};
  Call<Handle, Handle, unsigned> streamWaitEvent{this, "cuStreamWaitEvent", "hipStreamWaitEvent"};
  Call<Handle*, unsigned> createEvent{this, "cuEventCreate", "hipEventCreateWithFlags"};
  Call<Handle> destroyEvent{this, "cuEventDestroy_v2", "hipEventDestroy"};
  Call<Handle, Handle, unsigned> recordEvent{this, "cuEventRecordWithFlags", "hipEventRecordWithFlags"};
  Call<Handle> synchronizeEvent{this, "cuEventSynchronize", "hipEventSynchronize"};
  Call<Handle> unloadModule{this, "cuModuleUnload", "hipModuleUnload"};
  Call<Handle*, Handle, const char*> function{this, "cuModuleGetFunction", "hipModuleGetFunction"};
  Call<Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle, void**, void**> launch{
      this, "cuLaunchKernel", "hipModuleLaunchKernel"};

 private:
  [[nodiscard]] bool isCuda() const { return library_.target == Target::Cuda; }
  /// May be null.
  [[nodiscard]] virtual const char* errorText(Result result) const = 0;
};

/// These throw a `DeviceError` that says why, if there is no such library or device.
Library cudaLibrary();
Library hipLibrary();
std::unique_ptr<const Driver> openCuda(int ordinal);
std::unique_ptr<const Driver> openHip(int ordinal);

}  // namespace lcd::runtime::gpu
