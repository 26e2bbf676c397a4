#pragma once

#include "backends/cuda/convolution/convolution.h"

namespace rush::cuda_backend {

/// Our own kernel, for what cuDNN lacks. It is simple, deterministic and slow.
void convolve_directly(const Convolution& convolution);

}  // namespace rush::cuda_backend
