#pragma once

// Winograd's algorithm for 3 x 3 windows of stride 1. A square tile of side 2 or 4 comes from
// (side + 2)^2 products for each pair of channels, in place of 9 side^2. The price is weights that
// are 16/9 or 4 times as large, and errors of a few millionths of the largest output.

#include <cstdint>

#include "backends/cpu/convolution/problem.h"

namespace rush::cpu {

constexpr int64_t winograd_positions(int tile_side) { return (tile_side + 2) * (tile_side + 2); }

/// It does not depend on the images' sizes.
bool suits_winograd(const ConvolutionShape& shape);

/// Whether the weights are transformed in advance, or for a single call.
enum class WeightUse { Repeated, Once };

/// The tile side that is fastest at this shape, or 0 if direct convolution is.
int choose_winograd_tile(const ConvolutionShape& shape, WeightUse use = WeightUse::Repeated);

/// The same for an eager call's result, among the tiles that round as well as other products do.
int choose_accurate_winograd_tile(const ConvolutionShape& shape);

/// Writes an inputs x outputs packed matrix for each position.
void pack_winograd_weight(const ConvolutionShape& shape, int tile_side, const Filter<float>& filter,
                          float* packed);

void convolve_winograd(const Convolution<float>& convolution, int tile_side, const float* packed);

/// The direct method, for the input's infinities and NaNs, which the transforms would spread over
/// whole tiles. Each of the nine taps is an inputs x outputs matrix.
void convolve_with_taps(const Convolution<float>& convolution, const float* taps);

/// For weights that serve this call alone. Returns false if it met an infinity or a NaN, which its
/// transforms spread over a whole tile.
bool try_winograd(const Convolution<float>& convolution, int tile_side,
                  const Filter<float>& filter);

}  // namespace rush::cpu
