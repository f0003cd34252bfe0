#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "runtime/gpu_driver.h"

namespace lcd::runtime {
namespace {

struct Model {
  const char* arch;
  int lanes;
  int multiprocessors;
};
constexpr std::array<Model, 3> kModels{{{"gfx942", 64, 304}, {"gfx90a", 64, 104}, {"gfx1100", 32, 48}}};
constexpr const char* kArchitectures = "gfx90a, gfx942 or gfx1100";

const Model* findModel(std::string_view arch) {
  const auto found = std::ranges::find(kModels, arch, &Model::arch);
  return found == kModels.end() ? nullptr : &*found;
}

DeviceFacts factsOf(const Model& model, std::string name, int multiprocessors) {
  return {Target::Hip, std::move(name), model.arch, model.lanes, multiprocessors, 1024, 64 << 10};
}

/// What lcd reads of `hipDeviceProp_tR0600`. The function's name fixes this layout, whereas the numbers of device
/// attributes have changed between versions.
struct alignas(8) Properties {
  std::array<char, 256> name;
  std::array<char, 132> skipped;
  int multiprocessors;
  std::array<char, 768> skippedToo;
  /// As in "gfx90a:sramecc+:xnack-".
  std::array<char, 256> arch;
  std::array<char, 56> rest;
};
static_assert(offsetof(Properties, multiprocessors) == 388 && offsetof(Properties, arch) == 1160 &&
              sizeof(Properties) == 1472);

constexpr int kCopyByAddress = 4;
constexpr std::uintptr_t kEndOfParameters = 3;

gpu::Library openLibrary() {
  constexpr std::array kNames{"libamdhip64.so.7", "libamdhip64.so.6", "/opt/rocm/lib/libamdhip64.so"};
  // One that the application has loaded comes first, since its streams mean nothing to another.
  for (const int mode : {RTLD_NOW | RTLD_NOLOAD, RTLD_NOW})
    for (const char* name : kNames)
      if (void* handle = dlopen(name, mode)) return {Target::Hip, handle, "the HIP runtime is older than 6.4.2"};
  throw DeviceError("the HIP target is absent: no HIP runtime (libamdhip64.so.6 or .7) is installed");
}

class HipDriver final : public gpu::Driver {
 public:
  explicit HipDriver(int ordinal) : Driver(openLibrary(), ordinal) {
    init(0);
    Properties properties{};
    properties_(&properties, ordinal);
    std::string_view arch = properties.arch.data();
    arch = arch.substr(0, arch.find(':'));
    const Model* model = findModel(arch);
    if (!model)
      throw DeviceError(fmt::format("{} is {}, and lcd needs {}", properties.name.data(), arch, kArchitectures));
    facts_ = factsOf(*model, properties.name.data(), properties.multiprocessors);
  }

  [[nodiscard]] const DeviceFacts& facts() const override { return facts_; }
  [[nodiscard]] std::optional<int> makeCurrent() const override {
    int previous = 0;
    getDevice_(&previous);
    if (previous == ordinal()) return std::nullopt;
    setDevice_(ordinal());
    return previous;
  }
  void restore(int previous) const override { setDevice_.unchecked(previous); }
  void copy(void* to, const void* from, std::size_t bytes, gpu::Handle stream) const override {
    copy_(to, from, bytes, kCopyByAddress, stream);
  }
  [[nodiscard]] std::string compile(const std::string& module) const override {
    return codegen::codeObjectOf(module, facts_);
  }
  [[nodiscard]] gpu::Handle loadModule(const std::string& code) const override {
    gpu::Handle module = nullptr;
    loadModule_(&module, code.data());
    return module;
  }
  void allowSharedMemory(gpu::Handle /*function*/) const override {}
  [[nodiscard]] std::uintptr_t endOfParameters() const override { return kEndOfParameters; }

 private:
  [[nodiscard]] const char* errorText(gpu::Result result) const override { return errorString_(result); }

  DeviceFacts facts_;
  const char* (*errorString_)(gpu::Result) = find<const char*(gpu::Result)>("hipGetErrorString");
  Call<Properties*, int> properties_{this, "hipGetDevicePropertiesR0600"};
  Call<int*> getDevice_{this, "hipGetDevice"};
  Call<int> setDevice_{this, "hipSetDevice"};
  Call<void*, const void*, std::size_t, int, gpu::Handle> copy_{this, "hipMemcpyAsync"};
  Call<gpu::Handle*, const void*> loadModule_{this, "hipModuleLoadData"};
};

}  // namespace

gpu::Library gpu::hipLibrary() { return openLibrary(); }
std::unique_ptr<const gpu::Driver> gpu::openHip(int ordinal) { return std::make_unique<HipDriver>(ordinal); }

DeviceFacts typicalHipFacts(const std::string& arch) {
  const Model* model = arch.empty() ? kModels.data() : findModel(arch);
  if (!model) throw InputError(fmt::format("unknown HIP architecture \"{}\"; use {}", arch, kArchitectures));
  return factsOf(*model, fmt::format("a typical {} GPU", model->arch), model->multiprocessors);
}

}  // namespace lcd::runtime
