#pragma once

#include "backends/vulkan/runtime/view.h"

namespace rush::vulkan_backend {

struct Transform {
  bool is_forward;
  double scale = 1;
};

/// Along the last dimension, of any length. `lines` may be real. `result` lies apart from them, and
/// takes the first points if it is shorter, and their real parts if it is real.
void transform_lines(const View& lines, const View& result, Transform transform);

}  // namespace rush::vulkan_backend
