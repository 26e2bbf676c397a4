#pragma once

// The two passes of the norms that treat channels apart: measuring, and applying.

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
};

/// Writes the moments of each channel of each sample.
void measure_channels(const ChannelLayout& layout, const void* input, Moments* moments);

/// (x - centre) * scale + shift. Each is an array of the layout's dtype.
struct ChannelTransform {
  const void* centres;
  const void* scales;
  const void* shifts;
  bool per_sample;  ///< Whether they have sizes [batch, channels], and not [channels].
};

void transform_channels(const ChannelLayout& layout, const ChannelTransform& transform,
                        const void* input, void* output);

}  // namespace rush::cpu
