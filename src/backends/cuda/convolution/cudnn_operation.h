#pragma once

#include "backends/cuda/convolution/convolution_key.h"
#include "backends/cuda/convolution/cudnn_descriptor.h"

namespace rush::cuda_backend {

/// The number by which cuDNN knows an operand.
constexpr int64_t id_of(Role role) { return static_cast<int64_t>(role) + 1; }

/// The finalised operation. This needs no device.
Descriptor describe_operation(const ConvolutionKey& key);

}  // namespace rush::cuda_backend
