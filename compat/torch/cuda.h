#pragma once

// Rushlight has no GPU back end, so a program that asks takes its CPU branch.

#include <c10/util/Exception.h>

namespace torch::cuda {

inline size_t device_count() { return 0; }
inline bool is_available() { return device_count() > 0; }
inline bool cudnn_is_available() { return is_available(); }

// As in libtorch without a GPU, there is no generator to seed.
inline void manual_seed(uint64_t /*seed*/) {}
inline void manual_seed_all(uint64_t /*seed*/) {}

inline void synchronize(int64_t /*device*/ = -1) {
  TORCH_CHECK(is_available(), "there is no CUDA device to wait for");
}

}  // namespace torch::cuda

namespace torch::mps {
inline bool is_available() { return cuda::is_available(); }
}  // namespace torch::mps

namespace at {

/// Lets the branch for a Mac's GPU compile. It names a device that has no back end either.
inline constexpr DeviceType kMPS = kVulkan;

inline bool hasCUDA() {
  return torch::cuda::is_available();
}  // NOLINT(readability-identifier-naming)
inline bool hasMPS() {
  return torch::mps::is_available();
}  // NOLINT(readability-identifier-naming)

}  // namespace at
