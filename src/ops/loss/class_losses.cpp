// Negative log likelihood and cross entropy. Scores are [classes], or [batch, classes, ...].

#include <algorithm>

#include <rushlight/tensor_operators.h>

#include "internal_ops/_cross_entropy.h"
#include "internal_ops/_nll_terms.h"
#include "ops/loss/reduction.h"
#include "ops/view/lying_along.h"

namespace rush::composite {
namespace {

struct WeightedLoss {
  Tensor loss;
  Tensor total_weight;
};

int64_t class_dim(const Tensor& scores) { return scores.dim() == 1 ? 0 : 1; }

WeightedLoss likelihood_loss(const Tensor& scores, const Tensor& target, const Tensor& weight,
                             int64_t reduction, int64_t ignore_index) {
  const LossReduction how = loss_reduction(reduction);
  const bool is_single = scores.dim() == 1;
  const auto [losses, weights] =
      is_single ? _nll_terms(scores.unsqueeze(0), target.flatten(), weight, ignore_index)
                : _nll_terms(scores, target, weight, ignore_index);
  if (how == LossReduction::None && !is_single) return {losses, scores.new_zeros({})};
  const Tensor total = weights.sum();
  return {how == LossReduction::Mean ? losses.sum() / total : losses.sum(), total};
}

void check_batch(const Tensor& scores, const Tensor& target) {
  check<ValueError>(scores.dim() > 0, "the scores need a dimension of classes, but have none");
  const int64_t batch = scores.dim() == 1 ? 1 : scores.size(0);
  if (scores.dim() == 1 && target.dim() != 1) return;
  const int64_t targets = target.dim() > 0 ? target.size(0) : 0;
  check<ValueError>(target.dim() > 0 && targets == batch,
                    "the scores have a batch of {}, but the target of {}", batch, targets);
}

// Log probabilities times their classes' weights.
Tensor weighted(const Tensor& terms, const Tensor& weight) {
  if (!weight.defined()) return terms;
  const int64_t dim = class_dim(terms);
  check(weight.sizes() == IntArrayRef(terms.size(dim)),
        "weight must have an element for each of {} classes, but has sizes {}", terms.size(dim),
        weight.sizes());
  return terms * lying_along(weight, dim, terms.dim());
}

Tensor loss_for_probabilities(const Tensor& log_p, const Tensor& target, const Tensor& weight,
                              LossReduction how, double smoothing) {
  const int64_t classes = log_p.size(class_dim(log_p));
  const Tensor wanted =
      smoothing > 0 ? target * (1 - smoothing) + smoothing / static_cast<double>(classes) : target;
  const Tensor terms = weighted(log_p * wanted, weight);
  if (how == LossReduction::None) return -terms.sum({class_dim(log_p)});
  if (how == LossReduction::Sum) return -terms.sum();
  return -terms.sum() / (classes > 0 ? log_p.numel() / classes : 0);
}

Tensor loss_for_classes(const Tensor& log_p, const Tensor& target, const Tensor& weight,
                        int64_t reduction, int64_t ignore_index, double smoothing) {
  check_batch(log_p, target);
  const auto [loss, total_weight] = likelihood_loss(log_p, target, weight, reduction, ignore_index);
  if (smoothing <= 0) return loss;

  const int64_t dim = class_dim(log_p);
  Tensor uniform = -weighted(log_p, weight).sum({dim});
  uniform.masked_fill_((target == ignore_index).view(uniform.sizes()), 0);
  const LossReduction how = loss_reduction(reduction);
  if (how != LossReduction::None) uniform = uniform.sum();
  if (how == LossReduction::Mean) uniform = uniform / total_weight;
  return (1 - smoothing) * loss + uniform * (smoothing / static_cast<double>(log_p.size(dim)));
}

}  // namespace

std::tuple<Tensor, Tensor> nll_loss_forward(const Tensor& self, const Tensor& target,
                                            const Tensor& weight, int64_t reduction,
                                            int64_t ignore_index) {
  check(self.dim() == 1 || self.dim() == 2,
        "expected scores of [classes] or [batch, classes], but got sizes {}", self.sizes());
  const auto [loss, total_weight] = likelihood_loss(self, target, weight, reduction, ignore_index);
  return {loss, total_weight};
}

std::tuple<Tensor, Tensor> nll_loss2d_forward(const Tensor& self, const Tensor& target,
                                              const Tensor& weight, int64_t reduction,
                                              int64_t ignore_index) {
  check(self.dim() == 4, "expected scores of [batch, classes, height, width], but got sizes {}",
        self.sizes());
  const auto [loss, total_weight] = likelihood_loss(self, target, weight, reduction, ignore_index);
  return {loss, total_weight};
}

Tensor nll_loss(const Tensor& self, const Tensor& target, const Tensor& weight, int64_t reduction,
                int64_t ignore_index) {
  return std::get<0>(nll_loss_forward(self, target, weight, reduction, ignore_index));
}

Tensor nll_loss2d(const Tensor& self, const Tensor& target, const Tensor& weight, int64_t reduction,
                  int64_t ignore_index) {
  return std::get<0>(nll_loss2d_forward(self, target, weight, reduction, ignore_index));
}

Tensor nll_loss_nd(const Tensor& self, const Tensor& target, const Tensor& weight,
                   int64_t reduction, int64_t ignore_index) {
  return loss_for_classes(self, target, weight, reduction, ignore_index, 0);
}

Tensor cross_entropy_loss(const Tensor& self, const Tensor& target, const Tensor& weight,
                          int64_t reduction, int64_t ignore_index, double label_smoothing) {
  check(label_smoothing <= 1, "label_smoothing must be from 0 to 1, but is {}", label_smoothing);
  // Half types keep the steps, at each of which PyTorch rounds.
  if (self.dim() == 2 && self.size(1) > 0 && target.dim() == 1 &&
      (self.dtype() == kFloat || self.dtype() == kDouble)) {
    check_batch(self, target);
    return std::get<0>(_cross_entropy(self, target, weight, reduction, ignore_index,
                                      std::max(label_smoothing, 0.0)));
  }
  const Tensor log_p = self.log_softmax(class_dim(self));
  if (target.sizes() != self.sizes()) {
    return loss_for_classes(log_p, target, weight, reduction, ignore_index, label_smoothing);
  }
  check(
      target.is_floating_point(),
      "a target of the scores' sizes holds probabilities, so it must be floating-point, but is {}",
      target.dtype());
  check(ignore_index < 0, "ignore_index needs a target of classes, but it holds probabilities");
  return loss_for_probabilities(log_p, target, weight, loss_reduction(reduction), label_smoothing);
}

}  // namespace rush::composite
