#pragma once

// Owners and checks for the handles of CUDA's libraries.

// csrilu02 and csric02 are deprecated, and have no successor.
#define DISABLE_CUSPARSE_DEPRECATED
#include <cuda_runtime_api.h>
#include <cusparse.h>
#include <fmt/format.h>

#include <algorithm>
#include <source_location>

#include "bench/problem.h"

namespace lcd::bench {

using Location = std::source_location;

inline constexpr double kOne = 1;

inline void check(cudaError_t status, Location where = Location::current()) {
  if (status != cudaSuccess)
    throw DeviceError(fmt::format("CUDA: {} ({}:{})", cudaGetErrorString(status), where.file_name(), where.line()));
}

inline void check(cusparseStatus_t status, Location where = Location::current()) {
  if (status != CUSPARSE_STATUS_SUCCESS)
    throw DeviceError(
        fmt::format("cuSPARSE: {} ({}:{})", cusparseGetErrorString(status), where.file_name(), where.line()));
}

/// Shares the ownership of a handle, and converts to it.
template <class Handle>
class Owned {
 public:
  /// Calls `create(&handle, arguments...)`.
  Owned(auto create, auto destroy, auto... arguments) {
    Handle handle = nullptr;
    check(create(&handle, arguments...));
    handle_.reset(handle, destroy);
  }
  operator Handle() const { return handle_.get(); }

 private:
  std::shared_ptr<std::remove_pointer_t<Handle>> handle_;
};

using Library = Owned<cusparseHandle_t>;
using Dense = Owned<cusparseDnVecDescr_t>;
using Sparse = Owned<cusparseSpMatDescr_t>;
using SharedMatrix = std::shared_ptr<DeviceMatrix<>>;

template <class T>
constexpr cudaDataType kDataType = std::same_as<T, float>                 ? CUDA_R_32F
                                   : std::same_as<T, double>              ? CUDA_R_64F
                                   : std::same_as<T, std::complex<float>> ? CUDA_C_32F
                                                                          : CUDA_C_64F;

template <class T>
Dense describe(DeviceArray<T>& vector) {
  return {cusparseCreateDnVec, cusparseDestroyDnVec, vector.size(), vector.data(), kDataType<T>};
}

template <class T, class I>
Sparse describe(DeviceMatrix<T, I>& matrix, Storage storage) {
  constexpr cusparseIndexType_t kIndexType = sizeof(I) == 4 ? CUSPARSE_INDEX_32I : CUSPARSE_INDEX_64I;
  return {storage == Storage::Csr ? cusparseCreateCsr : cusparseCreateCsc,
          cusparseDestroySpMat,
          matrix.view.rows,
          matrix.view.cols,
          matrix.indices.size(),
          matrix.offsets.data(),
          matrix.indices.data(),
          matrix.values.data(),
          kIndexType,
          kIndexType,
          CUSPARSE_INDEX_BASE_ZERO,
          kDataType<T>};
}

/// Never null, which cuSPARSE may refuse.
inline std::shared_ptr<void> workspace(const Device& device, std::size_t bytes) {
  return device.allocate(std::max<std::size_t>(bytes, 1));
}

}  // namespace lcd::bench
