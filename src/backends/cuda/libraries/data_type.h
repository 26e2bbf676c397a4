#pragma once

#include <library_types.h>

#include <rushlight/scalar_type.h>

#include "backends/cuda/device/visit.h"

namespace rush::cuda_backend {

/// As cuBLAS and cuSOLVER name it.
inline cudaDataType data_type_of(ScalarType dtype) {
  switch (dtype) {
    case kHalf:
      return CUDA_R_16F;
    case kBFloat16:
      return CUDA_R_16BF;
    case kFloat:
      return CUDA_R_32F;
    case kDouble:
      return CUDA_R_64F;
    case kComplexFloat:
      return CUDA_C_32F;
    case kComplexDouble:
      return CUDA_C_64F;
    case kChar:
      return CUDA_R_8I;
    case kInt:
      return CUDA_R_32I;
    default:
      fail_unsupported_dtype(dtype);
  }
}

}  // namespace rush::cuda_backend
