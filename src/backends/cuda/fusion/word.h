#pragma once

// Both the host and NVRTC compile this.

namespace rush::cuda_backend {

/// A fused kernel's one parameter is an array of these.
union Word {
  long long whole;
  float real;
  double wide;
  void* address;
};

}  // namespace rush::cuda_backend
