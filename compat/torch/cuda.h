#pragma once

// `torch::cuda`, `at::cuda` and `c10::cuda` are all `rush::cuda`.

#include <c10/util/Exception.h>
#include <rushlight/cuda.h>

namespace torch::mps {
inline bool is_available() { return false; }
}  // namespace torch::mps

namespace at {

/// Lets the branch for a Mac's GPU compile. It names a device that has no back end.
inline constexpr DeviceType kMPS = kVulkan;

inline bool hasCUDA() { return cuda::is_available(); }
inline bool hasMPS() { return torch::mps::is_available(); }

}  // namespace at
