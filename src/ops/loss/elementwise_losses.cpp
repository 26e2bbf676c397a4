// Losses that compare each element with its target. Half types are rounded where PyTorch rounds
// them: after each operation, unless a comment says otherwise.

#include <numbers>

#include <rushlight/ops/_assert_async.h>
#include <rushlight/ops/empty_like.h>
#include <rushlight/ops/log_sigmoid.h>
#include <rushlight/tensor_operators.h>

#include "ops/loss/reduction.h"

namespace rush::composite {
namespace {

// Quadratic up to `threshold`, and from there on linear with that slope. In `compute_dtype`.
Tensor huber_terms(const Tensor& self, const Tensor& target, double threshold) {
  const ScalarType wide = compute_dtype(real_loss_dtype(self, target));
  const Tensor distance = (self.to(wide) - target.to(wide)).abs();
  const Tensor near = distance.clamp_max(threshold);
  return near * distance.sub(near, 0.5);
}

}  // namespace

Tensor l1_loss(const Tensor& self, const Tensor& target, int64_t reduction) {
  return reduced((self - target).abs(), reduction);
}

Tensor mse_loss(const Tensor& self, const Tensor& target, int64_t reduction) {
  real_loss_dtype(self, target);
  return reduced((self - target).square(), reduction);
}

Tensor smooth_l1_loss(const Tensor& self, const Tensor& target, int64_t reduction, double beta) {
  check(beta >= 0, "beta must not be negative, but is {}", beta);
  const ScalarType dtype = real_loss_dtype(self, target);
  if (beta == 0) return l1_loss(self, target, reduction);
  return reduced((huber_terms(self, target, beta) / beta).to(dtype), reduction);
}

Tensor huber_loss(const Tensor& self, const Tensor& target, int64_t reduction, double delta) {
  check(delta > 0, "delta must be positive, but is {}", delta);
  real_loss_dtype(self, target);
  check(self.is_floating_point(), "the loss has the input's dtype, which cannot be {}",
        self.dtype());
  return reduced(huber_terms(self, target, delta).to(self.dtype()), reduction);
}

Tensor binary_cross_entropy(const Tensor& self, const Tensor& target, const Tensor& weight,
                            int64_t reduction) {
  // Keeps the loss finite where a probability is 0 or 1.
  constexpr double kLeastLog = -100;
  check(target.dtype() == self.dtype(), "the target must be {} like the input, but is {}",
        self.dtype(), target.dtype());
  real_loss_dtype(self, target);
  const Tensor p = self.squeeze();
  const Tensor q = target.squeeze();
  _assert_async(((p >= 0) & (p <= 1) & (q >= 0) & (q <= 1)).all(),
                "the input and the target must be probabilities, from 0 to 1. For logits, use "
                "binary_cross_entropy_with_logits");
  Tensor losses = empty_like(self);
  losses.squeeze().copy_((q - 1) * (-p).log1p().clamp_min(kLeastLog) -
                         q * p.log().clamp_min(kLeastLog));
  if (weight.defined()) losses *= weight;
  return reduced(losses, reduction);
}

Tensor binary_cross_entropy_with_logits(const Tensor& self, const Tensor& target,
                                        const Tensor& weight, const Tensor& pos_weight,
                                        int64_t reduction) {
  Tensor log_p = log_sigmoid(self);
  if (pos_weight.defined()) log_p *= (pos_weight - 1) * target + 1;
  Tensor losses = 1 - target;
  losses.mul_(self).sub_(log_p);
  if (weight.defined()) losses *= weight;
  return reduced(losses, reduction);
}

Tensor kl_div(const Tensor& self, const Tensor& target, int64_t reduction, bool log_target) {
  check(self.is_floating_point() && target.is_floating_point(),
        "expected floating-point tensors, but got {} and {}", self.dtype(), target.dtype());
  return reduced(log_target ? target.exp() * (target - self) : target.xlogy(target) - target * self,
                 reduction);
}

Tensor poisson_nll_loss(const Tensor& input, const Tensor& target, bool log_input, bool full,
                        double eps, int64_t reduction) {
  Tensor losses = log_input ? input.exp() - target * input : input - target * (input + eps).log();
  if (full) {
    const Tensor stirling =
        target * target.log() - target + 0.5 * (2 * std::numbers::pi * target).log();
    losses += stirling.masked_fill(target <= 1, 0);
  }
  return reduced(losses, reduction);
}

}  // namespace rush::composite
