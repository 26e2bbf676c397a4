#pragma once

// Winograd's algorithm for 3 x 3 windows of stride 1. A square tile of side 2 or 4 comes from
// (side + 2)^2 products for each pair of channels, in place of 9 side^2. The price is weights that
// are 16/9 or 4 times as large, and errors of up to about 1e-5 of the largest output.

#include <cstdint>

#include "backends/cpu/convolution/problem.h"

namespace rush::cpu {

constexpr int64_t winograd_positions(int tile_side) { return (tile_side + 2) * (tile_side + 2); }

/// It does not depend on the images' sizes.
bool suits_winograd(const ConvolutionShape& shape);

/// The tile side that is fastest at this shape, or 0 if direct convolution is.
int choose_winograd_tile(const ConvolutionShape& shape);

/// Writes an inputs x outputs packed matrix for each position.
void pack_winograd_weight(const ConvolutionShape& shape, int tile_side, const Filter<float>& filter,
                          float* packed);

void convolve_winograd(const Convolution<float>& convolution, int tile_side, const float* packed);

}  // namespace rush::cpu
