#pragma once

#include <cublas_v2.h>

#include "core/check.h"

namespace rush::cuda_backend {

/// `what` completes "cuBLAS could not ...".
inline void check_cublas(cublasStatus_t status, const char* what) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  check<OutOfMemoryError>(status != CUBLAS_STATUS_ALLOC_FAILED,
                          "cuBLAS has no memory to {}. cuda::empty_cache() may free some.", what);
  fail("cuBLAS could not {}: {}", what, cublasGetStatusString(status));
}

}  // namespace rush::cuda_backend
