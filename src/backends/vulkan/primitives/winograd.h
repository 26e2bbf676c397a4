#pragma once

// A 3x3 convolution as 36 matrix products, with a quarter of the multiplications.

#include "backends/vulkan/primitives/product.h"
#include "ops/convolution/window.h"

namespace rush::vulkan_backend {

inline constexpr int64_t kWinogradPoints = 36;

bool suits_winograd(const ConvolutionWindow& window);
/// Whether it saves more than its transforms and its larger weight cost. `input_sizes` may be
/// empty.
bool winograd_pays(const ConvolutionWindow& window, IntArrayRef input_sizes);

/// From the float32 result of `pack_weight`, in new memory.
View winograd_weight(const View& packed);

void convolve_by_winograd(const View& input, const View& weight, const ConvolutionWindow& window,
                          const View& result, const Epilogue& epilogue);

}  // namespace rush::vulkan_backend
