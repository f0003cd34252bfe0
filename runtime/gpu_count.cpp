#include "lcd/gpu_count.h"

#include "runtime/gpu_driver.h"

namespace lcd {

int gpuCount(Target target) try {
  using namespace runtime::gpu;
  if (target != Target::Cuda && target != Target::Hip) return 0;
  const bool isCuda = target == Target::Cuda;
  void* library = (isCuda ? cudaLibrary() : hipLibrary()).handle;
  const auto init = reinterpret_cast<Result (*)(unsigned)>(dlsym(library, isCuda ? "cuInit" : "hipInit"));
  const auto count =
      reinterpret_cast<Result (*)(int*)>(dlsym(library, isCuda ? "cuDeviceGetCount" : "hipGetDeviceCount"));
  int devices = 0;
  return init && count && init(0) == 0 && count(&devices) == 0 ? devices : 0;
} catch (const DeviceError&) {
  return 0;
}

}  // namespace lcd
