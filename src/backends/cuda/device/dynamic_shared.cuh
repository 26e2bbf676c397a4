#pragma once

// The tests' simulator replaces this header, as C++ has nothing like `extern __shared__`.

namespace rush::cuda_backend {

/// The `shared_bytes` that the launch gave each block, aligned to 16 bytes.
template <class T>
__device__ __forceinline__ T* dynamic_shared() {
  extern __shared__ __align__(16) unsigned char dynamic_shared_bytes[];
  return reinterpret_cast<T*>(dynamic_shared_bytes);
}

}  // namespace rush::cuda_backend
