// The baselines of lcd-bench primitives on CUDA.

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

#include "bench/primitives.h"

namespace lcd::bench {
namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw DeviceError(std::string("CUDA: ") + cudaGetErrorString(status));
}

__global__ void triad(const double* __restrict__ in, double* __restrict__ out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i] + kTriadFactor * in[n + i];
}

__global__ void stencil(const double* __restrict__ in, double* __restrict__ out, int n) {
  const int k = blockIdx.x * blockDim.x + threadIdx.x;
  const int j = blockIdx.y * blockDim.y + threadIdx.y;
  const int i = blockIdx.z * blockDim.z + threadIdx.z;
  if (min(i, min(j, k)) < 1 || max(i, max(j, k)) >= n - 1) return;
  const int at = (i * n + j) * n + k;
  out[at] =
      kCentreWeight * in[at] + in[at - n * n] + in[at + n * n] + in[at - n] + in[at + n] + in[at - 1] + in[at + 1];
}

Setting plainKernel(void (*kernel)(const double*, double*, int), Operands& operands, int n, dim3 points, dim3 block) {
  const auto cover = [](unsigned extent, unsigned threads) { return (extent + threads - 1) / threads; };
  const dim3 grid(cover(points.x, block.x), cover(points.y, block.y), cover(points.z, block.z));
  const auto run = [=, &operands] { kernel<<<grid, block>>>(operands.input.data(), operands.output.data(), n); };
  return {"plain kernel, blocks of " + std::to_string(block.x) + "x" + std::to_string(block.y) + "x" +
              std::to_string(block.z),
          [run] { return Routine{.run = run}; }};
}

/// `call(workspace, bytes)` only tells the size when the workspace is null.
template <class Call>
Setting cubRoutine(const char* name, const Device& device, Call call) {
  return {name, [=] {
            std::size_t bytes = 0;
            check(call(nullptr, bytes));
            const std::shared_ptr<void> workspace = device.allocate(bytes);
            return Routine{.run = [=]() mutable { check(call(workspace.get(), bytes)); }, .bytes = bytes};
          }};
}

}  // namespace

std::vector<Setting> cudaPrimitiveSettings(VendorRoutine routine, Operands& operands) {
  const double* in = operands.input.data();
  double* out = operands.output.data();
  const auto n = static_cast<int>(operands.input.size());
  const int side = sideOfCube(n);
  const dim3 cube(side, side, side);
  switch (routine) {
    case VendorRoutine::Triad:
      return {plainKernel(triad, operands, n / 2, n / 2, 256), plainKernel(triad, operands, n / 2, n / 2, 1024)};
    case VendorRoutine::Stencil:
      return {plainKernel(stencil, operands, side, cube, {64, 4, 1}),
              plainKernel(stencil, operands, side, cube, {128, 2, 1}),
              plainKernel(stencil, operands, side, cube, {32, 4, 4})};
    case VendorRoutine::Sum:
      return {cubRoutine("CUB DeviceReduce", operands.device, [=](void* workspace, std::size_t& bytes) {
        return cub::DeviceReduce::Sum(workspace, bytes, in, out, n);
      })};
    case VendorRoutine::Scan:
      return {cubRoutine("CUB DeviceScan", operands.device, [=](void* workspace, std::size_t& bytes) {
        return cub::DeviceScan::InclusiveSum(workspace, bytes, in, out, n);
      })};
    default: throw InternalError("a routine has no CUDA baseline");
  }
}

}  // namespace lcd::bench
