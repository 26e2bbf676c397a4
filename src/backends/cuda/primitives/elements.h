#pragma once

#include <algorithm>
#include <cstdint>

#include <rushlight/scalar_type.h>

#include "backends/cuda/device/pack.h"

namespace rush::cuda_backend {

/// Device memory whose dtype a kernel learns at run time. One instance of a kernel thus serves
/// float32, float16 and bfloat16 in any mixture, for a branch that all its threads take alike.
struct Elements {
  /// Null for a tensor that is None.
  void* data = nullptr;
  ScalarType dtype = ScalarType::Float;
};

/// How many elements such a kernel moves at once: 16 bytes of float32, or 8 of a half type.
inline constexpr int kQuad = 4;

inline bool is_aligned_for_quads(const Elements& elements) {
  return is_aligned(elements.data,
                    std::min<size_t>(kQuad * elementSize(elements.dtype), kPackBytes));
}

}  // namespace rush::cuda_backend
