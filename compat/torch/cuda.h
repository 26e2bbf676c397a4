#pragma once

// `torch::cuda`, `at::cuda` and `c10::cuda` are all `rush::cuda`.

#include <c10/util/Exception.h>
#include <rushlight/cuda.h>
#include <rushlight/vulkan.h>

/// On macOS, the Vulkan back end stands in for Metal Performance Shaders.
namespace torch::mps {

inline bool is_available() {
#if defined(__APPLE__)
  return rush::vulkan::is_available();
#else
  return false;
#endif
}
inline void synchronize() { rush::vulkan::synchronize(); }
inline void manual_seed(uint64_t seed) { rush::vulkan::manual_seed(seed); }

}  // namespace torch::mps

namespace at {

inline constexpr DeviceType kMPS = kVulkan;

inline bool hasCUDA() { return cuda::is_available(); }
inline bool is_vulkan_available() { return vulkan::is_available(); }
inline bool hasMPS() { return torch::mps::is_available(); }

}  // namespace at
