#pragma once

#include <rushlight/scalar_type.h>

#include "backends/cpu/resampling/taps.h"

namespace rush::cpu {

/// Dense float32 or float64 elements of sizes [images, height, width, channels]. A contiguous
/// tensor has an image for each channel, and one channel.
struct ResampleProblem {
  ScalarType dtype;
  int64_t images;
  int64_t channels;
  ResampledAxis vertical;
  ResampledAxis horizontal;
  const void* input;
  void* output;
  bool rounds_to_bytes;  ///< After each dimension, as PyTorch does for uint8.
  /// From one pixel to the next. With one channel there may be no gaps.
  int64_t input_pitch = channels;
  int64_t output_pitch = channels;
};

void resample_images(const ResampleProblem& problem);

}  // namespace rush::cpu
