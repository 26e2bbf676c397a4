#pragma once

// Checks of data on the device. One that fails throws at the next wait, so the kernels that follow
// must stay within their tensors whatever the data is.

#include "backends/vulkan/primitives/term.h"
#include "backends/vulkan/runtime/faults.h"

namespace rush::vulkan_backend {

struct Complaint {
  FaultKind kind;
  /// {0} stands for the value, and {1} and {2} for the details.
  std::string_view pattern;
  int64_t details[2] = {};
};

/// Of integers, from `lowest` to `highest`.
void require_range(const View& values, int64_t lowest, int64_t highest, const Complaint& complaint);

inline void require(const Term& condition, std::string_view message) {
  require_range(stored(condition.to(kBool)), 1, 1, {FaultKind::Error, message});
}

}  // namespace rush::vulkan_backend
