#pragma once

#include <rushlight/tensor_base.h>

#include "core/check.h"

namespace rush {

/// For the argument `name`, whose sizes and dtype follow from the other arguments.
inline void check_like(const char* name, const TensorBase& tensor, IntArrayRef sizes,
                       ScalarType dtype) {
  check(tensor.sizes() == sizes && tensor.dtype() == dtype,
        "{} must be {} of sizes {}, but is {} of sizes {}", name, dtype, sizes, tensor.dtype(),
        tensor.sizes());
}

}  // namespace rush
