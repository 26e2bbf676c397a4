#pragma once

#include <cstdint>
#include <optional>

#include "dispatch/tracer.h"

namespace rush::cpu {

/// For float32 images that are channels-last, or some of the channels of such: the elements from
/// one pixel to the next.
inline std::optional<int64_t> pixel_pitch(const TensorBase& images) {
  if (images.dtype() != kFloat || images.dim() != 4 || images.size(1) < 2 ||
      images.stride(1) != 1) {
    return std::nullopt;
  }
  std::optional<int64_t> pitch;
  int64_t pixels = 1;
  for (const int64_t dim : {3, 2, 0}) {
    if (images.size(dim) == 1) continue;
    if (!pitch) pitch = images.stride(dim);
    if (images.stride(dim) != pixels * *pitch) return std::nullopt;
    pixels *= images.size(dim);
  }
  return pitch.value_or(images.size(1));
}

/// Whether the first argument and the first output both have one.
inline bool has_pixel_pitches(const Launch& launch) {
  return pixel_pitch(launch.arguments[0].to_tensor()) && pixel_pitch(launch.outputs[0]);
}

}  // namespace rush::cpu
