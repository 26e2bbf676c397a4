#pragma once

#include <cstdint>

#include "backends/cuda/primitives/elements.h"
#include "backends/cuda/primitives/lines.h"
#include "backends/cuda/runtime/scratch.h"

namespace rush::cuda_backend {

/// For each line, the positions of its first `length` elements in sorted order.
struct LineOrder {
  Scratch positions;
  int64_t length;
};

/// Orders at least the first `wanted` elements of each line. NaN is the largest, and equal elements
/// keep their order.
LineOrder order_lines(const Lines& lines, const Elements& input, bool descending, int64_t wanted);

}  // namespace rush::cuda_backend
