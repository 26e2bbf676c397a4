#include "ops/loss/loss_gradients.h"

#include <rushlight/ops/arange.h>
#include <rushlight/ops/log_sigmoid.h>
#include <rushlight/ops/where.h>
#include <rushlight/tensor_operators.h>

#include "ops/loss/reduction.h"
#include "ops/view/lying_along.h"

namespace rush {
namespace gradients {

Tensor through_reduction(const Tensor& slopes, const Tensor& grad, int64_t reduction,
                         const Tensor& weight) {
  // In a half type, a mean's share of the gradient could underflow before it meets the slopes.
  const bool is_mean = loss_reduction(reduction) == LossReduction::Mean;
  const Tensor share = is_mean ? grad.to(compute_dtype(grad.dtype())) / slopes.numel() : grad;
  return weight.defined() ? slopes * share * weight : slopes * share;
}

Tensor smooth_sign(const Tensor& difference, double beta) {
  return beta == 0 ? difference.sign() : (difference / beta).clamp(-1, 1);
}

Tensor binary_entropy_slopes(const Tensor& self, const Tensor& target) {
  // Keeps the slope finite where a probability is 0 or 1.
  constexpr double kLeastVariance = 1e-12;
  const Tensor p = self.squeeze().to(compute_dtype(self.dtype()));
  return ((p - target.squeeze()) / (p * (1 - p)).clamp_min(kLeastVariance)).reshape(self.sizes());
}

Tensor logit_slopes(const Tensor& self, const Tensor& target, const Tensor& pos_weight) {
  if (!pos_weight.defined()) return self.sigmoid() - target;
  const Tensor positive = pos_weight * target;
  return (positive + 1 - target) * self.sigmoid() - positive;
}

Tensor logit_target_slopes(const Tensor& self, const Tensor& pos_weight) {
  return pos_weight.defined() ? log_sigmoid(-self) - pos_weight * log_sigmoid(self) : -self;
}

}  // namespace gradients

namespace composite {
namespace {

// For a target of [batch, ...], flags of [batch, classes, ...].
Tensor is_target_class(const Tensor& target, int64_t classes, int64_t ignore_index) {
  const Tensor labels = target.to(kLong).unsqueeze(1);
  const Tensor all = lying_along(arange(classes, labels.options()), 1, labels.dim());
  return (labels == all) & (labels != ignore_index);
}

}  // namespace

Tensor _nll_terms_backward(const Tensor& grad, const Tensor& target, const Tensor& weights,
                           int64_t classes, int64_t ignore_index) {
  return where(is_target_class(target, classes, ignore_index), (-grad * weights).unsqueeze(1), 0);
}

Tensor _cross_entropy_backward(const Tensor& grad, const Tensor& self, const Tensor& target,
                               const Tensor& weight, int64_t reduction, int64_t ignore_index,
                               double smoothing, const Tensor& total_weight,
                               const Tensor& /*statistics*/) {
  const int64_t classes = self.size(1);
  Tensor wanted = is_target_class(target, classes, ignore_index).to(self.dtype());
  if (smoothing > 0) wanted = wanted * (1 - smoothing) + smoothing / static_cast<double>(classes);
  if (weight.defined()) wanted = wanted * weight;
  const bool is_mean = loss_reduction(reduction) == LossReduction::Mean;
  const Tensor shares =
      where(target.to(kLong) != ignore_index, is_mean ? grad / total_weight : grad, 0);
  return (self.softmax(1) * wanted.sum({1}, true) - wanted) * shares.unsqueeze(1);
}

}  // namespace composite
}  // namespace rush
