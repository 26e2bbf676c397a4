#pragma once

#include <vector>

#include <rushlight/tensor.h>

namespace rush::optim {

/// The gradients that are defined and not empty, each once.
std::vector<Tensor> distinct_gradients(TensorList parameters);

/// The norm of `gradients` as one vector. Half types do not overflow.
double total_norm(TensorList gradients, double order);

/// Scales down `gradients`, whose norm is `norm`, if that is above `max_norm`.
void scale_to_norm(TensorList gradients, double norm, double max_norm);

}  // namespace rush::optim
