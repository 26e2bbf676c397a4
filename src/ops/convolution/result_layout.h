#pragma once

// PyTorch hands some convolutions to oneDNN and computes the others itself. The two differ in the
// strides of their results, and in what they refuse.

#include <rushlight/tensor.h>

#include "ops/convolution/window.h"

namespace rush {

bool goes_to_onednn(const Tensor& input, const Tensor& weight, const ConvolutionWindow& window);

/// Whether PyTorch's result, and the gradients of these two, are channels-last.
bool wants_channels_last(const Tensor& input, const Tensor& weight,
                         const ConvolutionWindow& window);

/// `tensor`, or a copy of it, that is dense with its channels last or second.
Tensor in_layout(const Tensor& tensor, bool channels_last);

/// The convolution of real tensors of one dtype, with its result in that layout.
Tensor convolve_in_layout(const Tensor& input, const Tensor& weight, const Tensor& bias,
                          const ConvolutionWindow& window, bool channels_last);

}  // namespace rush
