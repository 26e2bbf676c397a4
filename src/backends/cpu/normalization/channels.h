#pragma once

// The two passes of the norms that treat channels apart, forward and backward: summing, and
// applying.

#include <cstdint>

#include <rushlight/scalar_type.h>

#include "backends/cpu/normalization/moments.h"

namespace rush::cpu {

/// Dense float32 or float64 elements, of sizes [batch, channels, positions], or with the last two
/// swapped. There is at least one.
struct ChannelLayout {
  ScalarType dtype;
  int64_t batch;
  int64_t channels;
  int64_t positions;
  bool channels_last;
  int64_t pitch;  ///< The channels of the whole tensor, of which these may be some.
};

/// Writes the moments of each channel of each sample.
void measure_channels(const ChannelLayout& layout, const void* input, Moments* moments);

/// (x - centre) * scale + shift + gradient * gain. Each coefficient is an array of the layout's
/// dtype.
struct ChannelTransform {
  const void* centres;
  const void* scales;
  const void* shifts;
  bool per_sample;  ///< Whether they have sizes [batch, channels], and not [channels].
  const void* gains;
  const void* gradient;  ///< Laid out as x is, or null.
};

struct GradientSums {
  double gradients = 0;
  double products = 0;  ///< Of the gradient and x - centre.

  void merge(const GradientSums& other) {
    gradients += other.gradients;
    products += other.products;
  }
  GradientSums times(double factor) const { return {gradients * factor, products * factor}; }
};

/// Writes the sums of each channel of each sample. It takes the centres and the gradient from
/// `transform`.
void sum_gradients(const ChannelLayout& layout, const ChannelTransform& transform,
                   const void* input, GradientSums* sums);

void transform_channels(const ChannelLayout& layout, const ChannelTransform& transform,
                        const void* input, void* output);

}  // namespace rush::cpu
