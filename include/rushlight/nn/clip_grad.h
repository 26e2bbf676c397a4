#pragma once

#include <rushlight/tensor.h>

namespace rush::nn::utils {

/// Scales the gradients down so that the norm of them all, as one vector, is at most `max_norm`.
/// Returns the norm before that. A parameter that is listed twice counts once.
double clip_grad_norm_(TensorList parameters, double max_norm, double norm_type = 2,
                       bool error_if_nonfinite = false);

/// Clamps each element of the gradients to at most `clip_value` in magnitude.
void clip_grad_value_(TensorList parameters, double clip_value);

}  // namespace rush::nn::utils
