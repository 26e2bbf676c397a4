#pragma once

#include <rushlight/tensor_base.h>

namespace rush::cuda_backend {

/// Multiplies each output channel of a dense, channels-last float32 weight by its `scale`.
void scale_weight(float* weight, IntArrayRef sizes, bool transposed, int64_t groups,
                  const TensorBase& scale);

}  // namespace rush::cuda_backend
