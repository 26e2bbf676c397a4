#pragma once

#include <rushlight/tensor.h>

namespace rush::nn::utils {

/// All the elements, end to end.
Tensor parameters_to_vector(TensorList parameters);
/// Makes each parameter a view of its part of `vector`.
void vector_to_parameters(const Tensor& vector, TensorList parameters);

}  // namespace rush::nn::utils
