#pragma once

#include "backends/vulkan/primitives/product.h"
#include "ops/convolution/window.h"

namespace rush::vulkan_backend {

/// The weight as the shaders read it, in new memory: taps, a group's inputs, and all outputs.
/// `scale` may be absent, or has a factor for each output.
View pack_weight(const View& weight, const View& scale, bool transposed, int64_t groups);

/// Whether a group has one channel on each side.
bool is_depthwise(const ConvolutionWindow& window);

void convolve(const View& input, const View& packed, const ConvolutionWindow& window,
              const View& result, const Epilogue& epilogue);

}  // namespace rush::vulkan_backend
