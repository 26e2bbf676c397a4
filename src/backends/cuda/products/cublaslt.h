#pragma once

#include "backends/cuda/products/product.h"
#include "core/math_modes.h"

namespace rush::cuda_backend {

/// Whether cuBLASLt applies this activation itself, as exactly as `modes` ask.
bool cublaslt_activates(Activation activation, const MathModes& modes);

/// Returns false, and does nothing, if cuBLASLt has no algorithm for the product. No size is 0, the
/// product suits `key_of`, and the addend is not transposed.
bool try_cublaslt(const Product& product, const MathModes& modes);

}  // namespace rush::cuda_backend
