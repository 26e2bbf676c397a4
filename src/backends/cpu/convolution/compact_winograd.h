#pragma once

// Winograd's algorithm with tiles of 4, for images of so few tiles that reading transformed weights
// from memory would take longer than multiplying by them. The weights keep their nine taps, and are
// transformed in registers for every four tiles.

#include "backends/cpu/convolution/problem.h"

namespace rush::cpu {

/// It does not depend on the images' sizes.
bool suits_compact_winograd(const ConvolutionShape& shape);

/// Whether it is the fastest method at this shape.
bool prefers_compact_winograd(const ConvolutionShape& shape);

/// Writes nine values for each pair of channels.
void pack_compact_winograd_weight(const ConvolutionShape& shape, const Filter<float>& filter,
                                  float* packed);

void convolve_compact_winograd(const Convolution<float>& convolution, const float* packed);

}  // namespace rush::cpu
