#pragma once

#include <cstdint>

#include "backends/cpu/strided_iterator.h"

namespace rush::cpu::fft {

/// The transforms of all the lines along one dimension. The views are float32 or float64, and one
/// of them may be real. They may be the same view, but may not overlap otherwise.
///
/// A real source gives the whole spectrum or its first half, whichever fits the target. A real
/// target is made from the first half of the source.
struct Transform {
  StridedView source;
  StridedView target;
  int64_t dim;
  bool is_forward;
  double scale = 1;
};

void run(const Transform& transform);

}  // namespace rush::cpu::fft
