#pragma once

#include "backends/cuda/products/product.h"

namespace rush::cuda_backend {

/// Our own kernel, for the real dtypes and the sizes that cuBLASLt lacks. It leaves out the bias
/// and the activation. Integers wrap.
void multiply_in_tiles(const Product& product);

}  // namespace rush::cuda_backend
