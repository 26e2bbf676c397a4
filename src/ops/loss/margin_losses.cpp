// Losses that ask one score or distance to beat another by a margin. Half types are rounded after
// each operation, as in PyTorch.

#include <rushlight/ops/_assert_async.h>
#include <rushlight/ops/linalg_vector_norm.h>
#include <rushlight/ops/where.h>
#include <rushlight/tensor_operators.h>

#include "internal_ops/_multilabel_margins.h"
#include "ops/loss/reduction.h"

namespace rush::composite {
namespace {

// A target of 1 asks for the first loss, and one of -1 for the second.
Tensor by_sign(const Tensor& target, const Tensor& alike, const Tensor& unlike) {
  return where(target == 1, alike, 0) + where(target == -1, unlike, 0);
}

}  // namespace

Tensor soft_margin_loss(const Tensor& self, const Tensor& target, int64_t reduction) {
  Tensor exponent = -self;
  exponent *= target;
  return reduced(exponent.exp_().log1p_(), reduction);
}

Tensor margin_ranking_loss(const Tensor& input1, const Tensor& input2, const Tensor& target,
                           double margin, int64_t reduction) {
  check(input1.dim() == input2.dim() && input1.dim() == target.dim(),
        "the inputs and the target must have equally many dimensions, but have sizes {}, {} and {}",
        input1.sizes(), input2.sizes(), target.sizes());
  return reduced((-target * (input1 - input2) + margin).clamp_min(0), reduction);
}

// Any other target than 1 or -1 gets both losses.
Tensor hinge_embedding_loss(const Tensor& self, const Tensor& target, double margin,
                            int64_t reduction) {
  return reduced(where(target != 1, (margin - self).clamp_min(0), 0) + where(target != -1, self, 0),
                 reduction);
}

Tensor cosine_embedding_loss(const Tensor& input1, const Tensor& input2, const Tensor& target,
                             double margin, int64_t reduction) {
  const int64_t features = target.dim();
  check(features <= 1 && input1.dim() == features + 1 && input2.dim() == features + 1,
        "expected a 0-d or 1-d target, and inputs with one more dimension, but got sizes {}, {} "
        "and {}",
        target.sizes(), input1.sizes(), input2.sizes());
  constexpr double kLeastSquaredNorm = 1e-12;
  const auto dot = [&](const Tensor& a, const Tensor& b) { return (a * b).sum({features}); };
  const Tensor cosine = dot(input1, input2) / ((dot(input1, input1) + kLeastSquaredNorm) *
                                               (dot(input2, input2) + kLeastSquaredNorm))
                                                  .sqrt();
  return reduced(by_sign(target, 1 - cosine, (cosine - margin).clamp_min(0)), reduction);
}

Tensor triplet_margin_loss(const Tensor& anchor, const Tensor& positive, const Tensor& negative,
                           double margin, double p, double eps, bool swap, int64_t reduction) {
  check(anchor.dim() == positive.dim() && anchor.dim() == negative.dim(),
        "anchor, positive and negative must have equally many dimensions, but have sizes {}, {} "
        "and {}",
        anchor.sizes(), positive.sizes(), negative.sizes());
  const auto distance = [&](const Tensor& a, const Tensor& b) {
    return linalg_vector_norm(a - b + eps, p, -1);
  };
  Tensor far = distance(anchor, negative);
  if (swap) far = far.minimum(distance(positive, negative));
  return reduced((margin + distance(anchor, positive) - far).clamp_min(0), reduction);
}

Tensor multi_margin_loss(const Tensor& self, const Tensor& target, const Scalar& p,
                         const Scalar& margin, const Tensor& weight, int64_t reduction) {
  check(p.equal(1) || p.equal(2), "p must be 1 or 2, but is {}", p);
  const int64_t batch = self.dim() == 2 ? self.size(0) : 1;
  const int64_t classes = self.dim() == 0 ? 1 : self.size(-1);
  check(self.dim() <= 2 && classes > 0,
        "expected scores of [classes] or [batch, classes] with a class, but got sizes {}",
        self.sizes());
  check(target.dtype() == kLong && target.dim() <= 1 && target.numel() == batch,
        "the target must hold an int64 class for each of {} rows, but is {} of sizes {}", batch,
        target.dtype(), target.sizes());
  _assert_async(((target >= 0) & (target < classes)).all(),
                format_message("a target is out of range for {} classes", classes));

  const ScalarType wide = compute_dtype(real_loss_dtype(self, self));
  const Tensor scores = self.reshape({batch, classes}).to(wide);
  const Tensor labels = target.reshape({batch, 1});
  const Tensor shortfall = (margin - scores.gather(1, labels) + scores).scatter(1, labels, 0);
  Tensor losses = where(shortfall > 0, shortfall, 0).pow(p).mean({1});
  if (weight.defined()) {
    check(weight.dtype() == self.dtype() && weight.dim() <= 1 && weight.numel() == classes,
          "weight must hold a {} for each of {} classes, but is {} of sizes {}", self.dtype(),
          classes, weight.dtype(), weight.sizes());
    losses *= weight.flatten().index_select(0, target);
  }
  return reduced(losses.view(target.sizes()), reduction).to(self.dtype());
}

std::tuple<Tensor, Tensor> multilabel_margin_loss_forward(const Tensor& self, const Tensor& target,
                                                          int64_t reduction) {
  const auto [losses, is_target] = _multilabel_margins(self, target);
  return {reduced(losses, reduction).to(self.dtype()), is_target};
}

Tensor multilabel_margin_loss(const Tensor& self, const Tensor& target, int64_t reduction) {
  return std::get<0>(multilabel_margin_loss_forward(self, target, reduction));
}

}  // namespace rush::composite
