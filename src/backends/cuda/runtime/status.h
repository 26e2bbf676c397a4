#pragma once

#include <cuda_runtime_api.h>

namespace rush::cuda_backend {

/// Throws an error that gives `what` was being done, and CUDA's reason.
[[noreturn]] void fail_with_status(cudaError_t status, const char* what);

/// `what` completes "CUDA could not ...", as in "copy to the host".
inline void check_status(cudaError_t status, const char* what) {
  if (status != cudaSuccess) fail_with_status(status, what);
}

}  // namespace rush::cuda_backend
