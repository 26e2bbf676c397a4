#pragma once

// A slope is the derivative of an element's own loss, before any weight or reduction.

#include <rushlight/tensor.h>

namespace rush::gradients {

/// The gradient of elements with these `slopes`, from that of their weighted and reduced loss.
Tensor through_reduction(const Tensor& slopes, const Tensor& grad, int64_t reduction,
                         const Tensor& weight = {});

/// The sign of `difference`, which changes linearly within `beta` of zero.
Tensor smooth_sign(const Tensor& difference, double beta);

/// Of `binary_cross_entropy`, by the probabilities.
Tensor binary_entropy_slopes(const Tensor& self, const Tensor& target);
/// Of `binary_cross_entropy_with_logits`, by the logits and by the target.
Tensor logit_slopes(const Tensor& self, const Tensor& target, const Tensor& pos_weight);
Tensor logit_target_slopes(const Tensor& self, const Tensor& pos_weight);

}  // namespace rush::gradients
