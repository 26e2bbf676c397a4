#pragma once

// The kernels that stand behind cuBLASLt and cuDNN sum in `double` or in `uint64_t`, which wraps.
// They learn the dtype as they run, so two instances of each serve all.

#include "backends/cuda/device/memory.cuh"

namespace rush::cuda_backend {

template <class Sum>
using SignedSum = std::conditional_t<std::is_integral_v<Sum>, int64_t, Sum>;

template <class Sum>
__device__ Sum load_term(const void* data, ScalarType dtype, int64_t index) {
  return static_cast<Sum>(load_as<SignedSum<Sum>>(data, dtype, index));
}

template <class Sum>
__device__ void store_sum(void* data, ScalarType dtype, int64_t index, Sum sum) {
  store_as(data, dtype, index, static_cast<SignedSum<Sum>>(sum));
}

}  // namespace rush::cuda_backend
