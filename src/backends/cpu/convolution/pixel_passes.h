#pragma once

// Passes over pixels that are in the cache. Each pixel is a row of a matrix, and is contiguous.

#include "backends/cpu/gemm/matrix.h"
#include "backends/cpu/gemm/tile.h"

namespace rush::cpu {

/// Applies only the activation of `finish`. Writes each channel's sum to `sums`, unless it is null.
void activate_pixels(const Matrix<float>& pixels, const Finish<float>& finish,
                     float* sums = nullptr);

/// x * scale + shift for each channel, and then perhaps ReLU.
struct Rescaling {
  const float* scale = nullptr;
  const float* shift = nullptr;  ///< Optional.
  bool rectifies = false;
};

void rescale_pixels(const Matrix<const float>& source, const Rescaling& rescaling,
                    const Rows<float>& target);

}  // namespace rush::cpu
