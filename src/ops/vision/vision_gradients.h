#pragma once

#include <rushlight/tensor.h>

namespace rush::gradients {

Tensor roi_pool_gradient(const Tensor& grad, const Tensor& rois, const Tensor& winners,
                         IntArrayRef sizes);

/// The arguments of `_deformed_windows` that say where and how strongly each tap reads.
struct DeformedTaps {
  Tensor offset;
  Tensor mask;
  IntArrayRef kernel_size;
  IntArrayRef stride;
  IntArrayRef padding;
  IntArrayRef dilation;
  int64_t groups;
};

/// The gradients of the input, the offset and the mask.
std::tuple<Tensor, Tensor, Tensor> deformed_windows_gradients(const Tensor& grad,
                                                              const Tensor& input,
                                                              const DeformedTaps& taps,
                                                              std::array<bool, 3> wanted);

}  // namespace rush::gradients
