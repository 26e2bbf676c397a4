#pragma once

#include "core/tensor_spec.h"

namespace rush::rules {

/// The composites check their arguments as the kernels' rule does.
TensorSpec _softmax_backward_data(const TensorBase& grad_output, const TensorBase& output,
                                  int64_t dim, ScalarType input_dtype);

}  // namespace rush::rules
