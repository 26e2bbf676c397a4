#pragma once

#include <numbers>

#include <rushlight/tensor.h>

namespace rush::gradients {

/// The densities at `x` of the standard normal distribution, as a logarithm, and of a gamma one.
Tensor log_normal_density(const Tensor& x);
Tensor gamma_density(const Tensor& shape, const Tensor& x);

/// I1(x) / x, from I1(x). Either may be scaled by e^-|x|.
Tensor bessel_i1_ratio(const Tensor& i1, const Tensor& x);

}  // namespace rush::gradients
