#pragma once

// A sliding window with the layers before and after it, as in an inverted residual block. The
// tensors between them are the widest of their network, and here they never leave L2.

#include <optional>

#include "backends/cpu/convolution/sliding.h"

namespace rush::cpu {

/// All are two-dimensional, and none is empty.
struct Chain {
  std::optional<PackedLayer> front;  ///< Any convolution that is not transposed.
  PackedLayer middle;                ///< One that `can_slide`.
  std::optional<PackedLayer> back;   ///< Pointwise, in one group.

  Images<const float> input;      ///< Without a front, its channels are contiguous.
  Images<float> out;              ///< The pixels of all its images are evenly spaced.
  const float* addend = nullptr;  ///< For the last layer, laid out as `out` is.
  /// Without a back, it may ask for the mean of each channel of each image of the result.
  float* means = nullptr;
};

void run_chain(const Chain& chain);

}  // namespace rush::cpu
