#pragma once

// What the formulas of every `*.derivatives` table may use.

#include <rushlight/tensor_operators.h>

namespace rush::gradients {

/// Tells the generator that a formula reads no element of a tensor, so that none need be saved.
inline const Tensor& outline(const Tensor& tensor) { return tensor; }
inline TensorList outline(TensorList tensors) { return tensors; }

}  // namespace rush::gradients
