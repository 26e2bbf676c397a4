#pragma once

// The longer derivatives of pointwise operators. `of_x` is the gradient of the operand x.

#include <numbers>

#include <rushlight/tensor.h>

#include "ops/pointwise/number.h"

namespace rush::gradients {

/// `grad` itself if the factor is 1.
Tensor times(const Tensor& grad, const Scalar& factor);
Tensor times_minus(const Tensor& grad, const Scalar& factor);
/// The quotient, or 0 where `divisor` is 0. Its own derivatives are finite there too.
Tensor over(const Tensor& dividend, const Tensor& divisor);

Tensor of_divisor(const Tensor& grad, const Tensor& dividend, const Tensor& divisor);
Tensor of_base(const Tensor& grad, const Tensor& base, const Scalar& exponent);
Tensor of_base(const Tensor& grad, const Tensor& base, const Tensor& exponent);
Tensor of_exponent(const Tensor& grad, const Tensor& base, const Tensor& exponent,
                   const Tensor& power);

Tensor sinc_slope(const Tensor& x);
Tensor acosh_slope(const Tensor& x);

/// For z, given the gradient of its angle, or of z / |z|.
Tensor of_phase(const Tensor& grad, const Tensor& z);
Tensor of_direction(const Tensor& grad, const Tensor& z);

/// For `x` in the maximum of `x` and `rival`. A tie gives each half.
Tensor of_larger(const Tensor& grad, const Tensor& x, const Tensor& rival);

Tensor of_clamped(const Tensor& grad, const Tensor& x, const std::optional<Scalar>& min,
                  const std::optional<Scalar>& max);
/// One of the bounds may be undefined.
Tensor of_clamped(const Tensor& grad, const Tensor& x, const Tensor& min, const Tensor& max);
Tensor of_lower_bound(const Tensor& grad, const Tensor& x, const Tensor& min, const Tensor& max);
Tensor of_upper_bound(const Tensor& grad, const Tensor& x, const Tensor& min, const Tensor& max);

}  // namespace rush::gradients
