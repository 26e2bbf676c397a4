#pragma once

// Which calls the kernels take.

#include "dispatch/ivalue.h"

namespace rush::vulkan_backend {

bool has_ordinary_dtypes(ArrayRef<IValue> arguments, ArrayRef<TensorBase> outputs);

/// Throws if the current device cannot compute with such a tensor.
void check_dtype_exists(ScalarType dtype);

}  // namespace rush::vulkan_backend
