#include "hip_tests/stand_in.h"

#include <elf.h>
#include <hip/hip_runtime_api.h>

#include <cstdlib>
#include <cstring>
#include <span>

namespace lcd::test {

StandIn& standIn() {
  static StandIn state;
  return state;
}

namespace {

/// Notes a call, and does its work unless it is to fail.
hipError_t serve(const char* name, auto work, void* stream = nullptr, unsigned flags = 0) {
  StandIn& state = standIn();
  state.calls.push_back({name, state.device, stream, flags});
  if (state.failures.contains(name)) return static_cast<hipError_t>(state.failures[name]);
  if (stream && stream != hipStreamPerThread && !state.live.contains(stream)) return hipErrorInvalidHandle;
  return work();
}

hipError_t validIf(bool condition) { return condition ? hipSuccess : hipErrorInvalidValue; }
hipError_t unlessCapturing() { return standIn().capturing ? hipErrorStreamCaptureUnsupported : hipSuccess; }
bool isDevice(int ordinal) { return ordinal >= 0 && ordinal < std::ssize(kStandInGpus); }

template <class T>
hipError_t create(T** handle, std::size_t bytes = 1) {
  *handle = static_cast<T*>(std::aligned_alloc(256, (bytes + 255) / 256 * 256));
  standIn().live.insert(*handle);
  return hipSuccess;
}

hipError_t destroy(void* handle) {
  if (!standIn().live.erase(handle)) return hipErrorInvalidHandle;
  std::free(handle);
  return hipSuccess;
}

struct Allocation {
  std::size_t bytes;
  int device;
};
std::map<char*, Allocation, std::greater<>> allocations;

/// The only flag makes an event external, which it can be only in a capture.
hipError_t useEvent(hipEvent_t event, hipStream_t stream, unsigned flags) {
  return validIf(standIn().live.contains(event) && (flags == 0 || (flags == 1 && stream == standIn().capturing)));
}

/// See "Kernel Descriptor" in LLVM's user guide for AMDGPU.
struct KernelDescriptor {
  std::uint32_t staticSharedBytes;
  std::uint32_t privateBytes;
  std::uint32_t argumentBytes;
  std::array<char, 44> skipped;
  std::uint16_t properties;

  [[nodiscard]] int lanes() const { return properties >> 10 & 1 ? 32 : 64; }
};

struct Function {
  int device;
  KernelDescriptor descriptor;
};
using Functions = std::map<std::string, Function>;

hipError_t load(const char* image, Functions& functions) {
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(image);
  if (std::memcmp(image, ELFMAG, SELFMAG) != 0 || header.e_type != ET_DYN || header.e_machine != EM_AMDGPU)
    return hipErrorInvalidImage;
  const StandInGpu& gpu = kStandInGpus.at(standIn().device);
  if ((header.e_flags & 0xff) != gpu.machine) return hipErrorNoBinaryForGpu;

  const std::span sections(reinterpret_cast<const Elf64_Shdr*>(image + header.e_shoff), header.e_shnum);
  for (const Elf64_Shdr& table : sections) {
    if (table.sh_type != SHT_DYNSYM) continue;
    const std::span symbols(reinterpret_cast<const Elf64_Sym*>(image + table.sh_offset),
                            table.sh_size / sizeof(Elf64_Sym));
    for (const Elf64_Sym& symbol : symbols.subspan(1)) {
      if (symbol.st_shndx == SHN_UNDEF) return hipErrorSharedObjectSymbolNotFound;
      const std::string name = image + sections[table.sh_link].sh_offset + symbol.st_name;
      if (!name.ends_with(".kd")) continue;
      const Elf64_Shdr& home = sections[symbol.st_shndx];
      Function& function = functions[name] = {standIn().device};
      std::memcpy(&function.descriptor, image + home.sh_offset + (symbol.st_value - home.sh_addr),
                  sizeof(KernelDescriptor));
      if (function.descriptor.lanes() != gpu.lanes) return hipErrorInvalidImage;
    }
  }
  return hipSuccess;
}

}  // namespace
}  // namespace lcd::test

using namespace lcd::test;

struct hipDeviceProp_tR0600;

extern "C" {

const char* hipGetErrorString(hipError_t error) {
  return error == hipErrorNoDevice ? "no device" : error == hipErrorInvalidDevice ? "invalid device" : "some error";
}

hipError_t hipInit(unsigned flags) {
  return serve(__func__, [&] { return validIf(flags == 0); });
}

// This and hipEventRecordWithFlags are newer than Debian 12's header.
hipError_t hipGetDevicePropertiesR0600(hipDeviceProp_tR0600* properties, int device) {
  return serve(__func__, [&] {
    if (!isDevice(device)) return hipErrorInvalidDevice;
    auto* bytes = static_cast<char*>(std::memset(static_cast<void*>(properties), 0, 1472));
    std::string("Stand-in").copy(bytes, 255);
    std::memcpy(bytes + 388, &kStandInMultiprocessors, sizeof(int));
    (kStandInGpus[device].arch + std::string(device < 2 ? ":sramecc+:xnack-" : "")).copy(bytes + 1160, 255);
    return hipSuccess;
  });
}

hipError_t hipGetDeviceCount(int* count) {
  return serve(__func__, [&] {
    *count = kStandInGpus.size();
    return hipSuccess;
  });
}

hipError_t hipGetDevice(int* device) {
  return serve(__func__, [&] {
    *device = standIn().device;
    return hipSuccess;
  });
}

hipError_t hipSetDevice(int device) {
  return serve(__func__, [&] {
    if (!isDevice(device)) return hipErrorInvalidDevice;
    standIn().device = device;
    return hipSuccess;
  });
}

hipError_t hipMalloc(void** memory, std::size_t bytes) {
  return serve(__func__, [&] {
    if (standIn().capturing) return unlessCapturing();
    const hipError_t result = create(memory, bytes);
    allocations[static_cast<char*>(*memory)] = {bytes, standIn().device};
    return result;
  });
}

hipError_t hipFree(void* memory) {
  return serve(__func__, [&] {
    allocations.erase(static_cast<char*>(memory));
    return destroy(memory);
  });
}

hipError_t hipPointerGetAttribute(void* data, hipPointer_attribute attribute, hipDeviceptr_t memory) {
  // ROCm 6 renumbered the types.
  constexpr int kDeviceMemory = 2;
  return serve(__func__, [&] {
    auto* address = static_cast<char*>(memory);
    const auto found = allocations.lower_bound(address);
    if (found == allocations.end() || address >= found->first + found->second.bytes) return hipErrorInvalidValue;
    const std::map<hipPointer_attribute, int> values{{HIP_POINTER_ATTRIBUTE_MEMORY_TYPE, kDeviceMemory},
                                                     {HIP_POINTER_ATTRIBUTE_IS_MANAGED, 0},
                                                     {HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL, found->second.device}};
    *static_cast<int*>(data) = values.at(attribute);
    return hipSuccess;
  });
}

hipError_t hipMemcpyAsync(void* to, const void* from, std::size_t bytes, hipMemcpyKind kind, hipStream_t stream) {
  const auto copy = [&] {
    std::memmove(to, from, bytes);
    return validIf(kind == hipMemcpyDefault);
  };
  return serve(__func__, copy, stream);
}

hipError_t hipMemsetD8Async(hipDeviceptr_t to, unsigned char byte, std::size_t bytes, hipStream_t stream) {
  const auto fill = [&] {
    std::memset(to, byte, bytes);
    return hipSuccess;
  };
  return serve(__func__, fill, stream);
}

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
  return serve(__func__, [&] { return flags == hipStreamNonBlocking ? create(stream) : hipErrorInvalidValue; });
}

hipError_t hipStreamDestroy(hipStream_t stream) {
  return serve(__func__, [&] { return destroy(stream); });
}

hipError_t hipStreamSynchronize(hipStream_t stream) { return serve(__func__, unlessCapturing, stream); }

hipError_t hipDeviceSynchronize() { return serve(__func__, unlessCapturing); }

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status) {
  *status = stream && stream == standIn().capturing ? hipStreamCaptureStatusActive : hipStreamCaptureStatusNone;
  return serve(__func__, [] { return hipSuccess; }, stream);
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags) {
  return serve(__func__, [&] { return useEvent(event, stream, flags); }, stream, flags);
}

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
  return serve(__func__, [&] { return flags == hipEventDisableTiming ? create(event) : hipErrorInvalidValue; });
}

hipError_t hipEventDestroy(hipEvent_t event) {
  return serve(__func__, [&] { return destroy(event); });
}

hipError_t hipEventRecordWithFlags(hipEvent_t event, hipStream_t stream, unsigned flags) {
  return serve(__func__, [&] { return useEvent(event, stream, flags); }, stream, flags);
}

hipError_t hipEventSynchronize(hipEvent_t event) {
  return serve(__func__, [&] { return standIn().live.contains(event) ? unlessCapturing() : hipErrorInvalidHandle; });
}

hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
  return serve(__func__, [&] {
    Functions functions;
    const hipError_t result = load(static_cast<const char*>(image), functions);
    if (result != hipSuccess) return result;
    *module = reinterpret_cast<hipModule_t>(new Functions(std::move(functions)));
    ++standIn().modules;
    return hipSuccess;
  });
}

hipError_t hipModuleUnload(hipModule_t module) {
  return serve(__func__, [&] {
    delete reinterpret_cast<Functions*>(module);
    --standIn().modules;
    return hipSuccess;
  });
}

hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name) {
  return serve(__func__, [&] {
    Functions& functions = *reinterpret_cast<Functions*>(module);
    const auto found = functions.find(name + std::string(".kd"));
    if (found == functions.end()) return hipErrorNotFound;
    *function = reinterpret_cast<hipFunction_t>(&found->second);
    return hipSuccess;
  });
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned gridX, unsigned gridY, unsigned gridZ,
                                 unsigned blockX, unsigned blockY, unsigned blockZ, unsigned sharedBytes,
                                 hipStream_t stream, void** parameters, void** extra) {
  const auto launch = [&] {
    const auto& [device, kernel] = *reinterpret_cast<const Function*>(function);
    const unsigned threads = blockX * blockY * blockZ;
    return validIf(device == standIn().device && gridX * gridY * gridZ > 0 && threads > 0 && threads <= 1024 &&
                   threads % kernel.lanes() == 0 && kernel.staticSharedBytes + sharedBytes <= 64 << 10 && !parameters &&
                   extra[0] == HIP_LAUNCH_PARAM_BUFFER_POINTER && extra[2] == HIP_LAUNCH_PARAM_BUFFER_SIZE &&
                   *static_cast<std::size_t*>(extra[3]) == kernel.argumentBytes && extra[4] == HIP_LAUNCH_PARAM_END);
  };
  return serve(__func__, launch, stream);
}

}  // extern "C"
