#pragma once

#include "backends/cuda/convolution/convolution.h"

namespace rush::cuda_backend {

/// Returns false if no engine of cuDNN does the convolution as the switches allow, and warns of
/// that once for each shape. The convolution passes `suits_cudnn`.
bool try_cudnn(const Convolution& convolution);

}  // namespace rush::cuda_backend
