#pragma once

// A pointwise convolution whose input is first scaled channel by channel, as by a squeeze-and-
// excitation gate or a batch norm. The scaled pixels exist only a few at a time, in the cache.

#include "backends/cpu/convolution/pixel_passes.h"
#include "backends/cpu/convolution/problem.h"

namespace rush::cpu {

struct RescaledConvolution {
  /// In one group. The channels of its images are contiguous, and all their pixels evenly spaced.
  Convolution<float> convolution;
  const float* packed;
  Rescaling rescaling;
  int64_t scale_stride;  ///< From image to image.
};

void convolve_rescaled(const RescaledConvolution& problem);

}  // namespace rush::cpu
