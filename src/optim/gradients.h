#pragma once

#include <vector>

#include <rushlight/tensor.h>

namespace rush::optim {

/// The gradients that are defined and not empty, each once.
std::vector<Tensor> distinct_gradients(TensorList parameters);

/// The norm of `gradients` as one vector. Half types do not overflow.
double total_norm(TensorList gradients, double order);

}  // namespace rush::optim
