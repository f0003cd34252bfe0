#include <fmt/format.h>

#include <array>

#include "runtime/gpu_driver.h"

namespace lcd::runtime {
namespace {

using gpu::Handle;

constexpr int kOldestDriver = 12000;
constexpr int kOldestArch = 75;
// Later GPUs compile its PTX too.
constexpr int kNewestArch = 90;

constexpr int kMultiprocessorCount = 16;
constexpr int kCapabilityMajor = 75;
constexpr int kCapabilityMinor = 76;
constexpr int kPageableMemoryAccess = 88;
constexpr int kSharedBytesOptIn = 97;
constexpr int kMaxDynamicSharedBytes = 8;
constexpr int kErrorLog = 5;
constexpr int kErrorLogSize = 6;

gpu::Library openLibrary() {
  void* handle = dlopen("libcuda.so.1", RTLD_NOW);
  if (!handle) throw DeviceError(fmt::format("the CUDA target is absent: no NVIDIA driver loads ({})", dlerror()));
  // Asked before any other function is looked up, since a version says more than the name of a missing one.
  const auto getVersion = reinterpret_cast<gpu::Result (*)(int*)>(dlsym(handle, "cuDriverGetVersion"));
  if (int version = 0; getVersion && getVersion(&version) == 0 && version < kOldestDriver)
    throw DeviceError(
        fmt::format("the NVIDIA driver is for CUDA {}.{}, and lcd needs 12.0", version / 1000, version % 1000 / 10));
  return {Target::Cuda, handle, "the NVIDIA driver is too old"};
}

class CudaDriver final : public gpu::Driver {
 public:
  explicit CudaDriver(int ordinal) : Driver(openLibrary(), ordinal) {
    init(0);
    int device = 0;
    device_(&device, ordinal);
    const auto attribute = [&](int which) {
      int value = 0;
      deviceAttribute_(&value, which, device);
      return value;
    };
    std::array<char, 256> name{};
    deviceName_(name.data(), name.size() - 1, device);
    const int arch = attribute(kCapabilityMajor) * 10 + attribute(kCapabilityMinor);
    if (arch < kOldestArch)
      throw DeviceError(fmt::format("{} is sm_{}, and lcd needs sm_75 or later", name.data(), arch));
    facts_ = {Target::Cuda,
              name.data(),
              fmt::format("sm_{}", std::min(arch, kNewestArch)),
              32,
              attribute(kMultiprocessorCount),
              1024,
              attribute(kSharedBytesOptIn)};
    reachesAllHostMemory_ = attribute(kPageableMemoryAccess) != 0;
    retainPrimaryContext_(&context_, device);
  }

  [[nodiscard]] const DeviceFacts& facts() const override { return facts_; }
  [[nodiscard]] bool reachesAllHostMemory() const override { return reachesAllHostMemory_; }
  [[nodiscard]] std::optional<int> makeCurrent() const override {
    return pushContext_.unchecked(context_) == 0 ? std::optional(0) : std::nullopt;
  }
  void restore(int /*previous*/) const override {
    Handle popped = nullptr;
    popContext_.unchecked(&popped);
  }
  void copy(void* to, const void* from, std::size_t bytes, Handle stream) const override {
    copy_(to, from, bytes, stream);
  }
  [[nodiscard]] bool awaitAllWork() const override {
    if (!makeCurrent()) return false;
    const bool isIdle = synchronizeDevice.unchecked() == 0;
    restore(0);
    return isIdle;
  }
  [[nodiscard]] std::string compile(const std::string& module) const override {
    return codegen::assemblyOf(module, facts_);
  }
  [[nodiscard]] Handle loadModule(const std::string& code) const override {
    std::array<char, 2048> log{};
    std::array options{kErrorLog, kErrorLogSize};
    std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
    Handle module = nullptr;
    const auto loaded = loadModule_.unchecked(&module, code.c_str(), options.size(), options.data(), values.data());
    loadModule_.check(loaded, fmt::format(" {}", log.data()));
    return module;
  }
  void allowSharedMemory(Handle function) const override {
    setFunctionAttribute_(function, kMaxDynamicSharedBytes, facts_.shared_bytes_per_block);
  }
  [[nodiscard]] std::uintptr_t endOfParameters() const override { return 0; }

 private:
  [[nodiscard]] const char* errorText(gpu::Result result) const override {
    const char* text = nullptr;
    errorString_.unchecked(result, &text);
    return text;
  }

  DeviceFacts facts_;
  bool reachesAllHostMemory_ = false;
  Handle context_ = nullptr;
  Call<gpu::Result, const char**> errorString_{this, "cuGetErrorString"};
  Call<int*, int> device_{this, "cuDeviceGet"};
  Call<char*, int, int> deviceName_{this, "cuDeviceGetName"};
  Call<int*, int, int> deviceAttribute_{this, "cuDeviceGetAttribute"};
  Call<Handle*, int> retainPrimaryContext_{this, "cuDevicePrimaryCtxRetain"};
  Call<Handle> pushContext_{this, "cuCtxPushCurrent_v2"};
  Call<Handle*> popContext_{this, "cuCtxPopCurrent_v2"};
  Call<void*, const void*, std::size_t, Handle> copy_{this, "cuMemcpyAsync"};
  Call<Handle*, const void*, unsigned, int*, void**> loadModule_{this, "cuModuleLoadDataEx"};
  Call<Handle, int, int> setFunctionAttribute_{this, "cuFuncSetAttribute"};
};

}  // namespace

gpu::Library gpu::cudaLibrary() { return openLibrary(); }
std::unique_ptr<const gpu::Driver> gpu::openCuda(int ordinal) { return std::make_unique<CudaDriver>(ordinal); }

DeviceFacts typicalCudaFacts(const std::string& arch) {
  struct Model {
    const char* arch;
    int multiprocessors;
    int sharedKilobytes;
  };
  constexpr std::array<Model, 5> kModels{
      {{"sm_90", 132, 227}, {"sm_89", 128, 99}, {"sm_86", 82, 99}, {"sm_80", 108, 163}, {"sm_75", 40, 64}}};
  for (const Model& model : kModels)
    if (arch.empty() || arch == model.arch)
      return {Target::Cuda,
              fmt::format("a typical {} GPU", model.arch),
              model.arch,
              32,
              model.multiprocessors,
              1024,
              model.sharedKilobytes << 10};
  throw InputError(
      fmt::format("unknown CUDA architecture \"{}\"; use sm_75, sm_80, sm_86, sm_89 or sm_90 (whose code later "
                  "GPUs run too)",
                  arch));
}

}  // namespace lcd::runtime
