#pragma once

// On a small image some taps meet nothing but padding: eight of nine, for a 3 x 3 window on one
// pixel. Leaving them out saves their arithmetic, and the packing of their weights.

#include <algorithm>

#include "backends/cpu/convolution/problem.h"
#include "backends/cpu/gemm/matrix.h"

namespace rush::cpu {

/// Drops such taps from both ends of `axis`, but never all. Returns how many went from the start.
inline int64_t trim_taps(ConvolutionAxis& axis, bool transposed) {
  const int64_t places = transposed ? axis.input : axis.output;
  const int64_t extent = transposed ? axis.output : axis.input;
  const int64_t before = std::max<int64_t>(axis.padding - (places - 1) * axis.stride, 0);
  const int64_t first = std::min(divide_up(before, axis.dilation), axis.taps - 1);
  const int64_t end =
      std::clamp(divide_up(extent + axis.padding, axis.dilation), first + 1, axis.taps);
  axis.taps = end - first;
  axis.padding -= first * axis.dilation;
  return first;
}

}  // namespace rush::cpu
