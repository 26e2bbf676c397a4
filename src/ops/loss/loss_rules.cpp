#include <array>

#include "core/check.h"
#include "core/tensor_spec.h"
#include "core/visit_dtype.h"
#include "ops/check_like.h"
#include "ops/loss/reduction_kind.h"

namespace rush::rules {
namespace {

void check_scores(const TensorBase& scores) {
  check<NotImplementedError>(scores.is_floating_point(),
                             "expected floating-point scores, but got {}", scores.dtype());
}

void check_lengths(const char* name, const TensorBase& lengths, int64_t batch) {
  check(isIntegralType(lengths.dtype(), false) && lengths.numel() == batch,
        "{} must hold an integer for each of {} sequences, but is {} of sizes {}", name, batch,
        lengths.dtype(), lengths.sizes());
}

}  // namespace

std::array<TensorSpec, 2> _nll_terms(const TensorBase& self, const TensorBase& target,
                                     const TensorBase& weight, int64_t /*ignore_index*/) {
  check_scores(self);
  check(target.dtype() == kLong || target.dtype() == kByte,
        "the target must hold classes as int64 or uint8, but is {}", target.dtype());
  check(target.dtype() == kLong || self.dim() == 2,
        "the target of images must be int64, not uint8");
  const int64_t classes = self.size(1);
  DimVector sizes = self.sizes();
  sizes.erase(sizes.begin() + 1);
  check(sizes == target.sizes(), "for scores of sizes {}, expected a target of {}, but got {}",
        self.sizes(), sizes, target.sizes());
  if (weight.defined()) {
    check(weight.dtype() == self.dtype() && weight.dim() <= 1 && weight.numel() == classes,
          "weight must hold a {} for each of {} classes, but is {} of sizes {}", self.dtype(),
          classes, weight.dtype(), weight.sizes());
  }
  const TensorSpec terms = TensorSpec::contiguous(sizes, self.dtype());
  return {terms, terms};
}

TensorSpec _nll_terms_backward(const TensorBase& grad, const TensorBase& target,
                               const TensorBase& weights, int64_t classes,
                               int64_t /*ignore_index*/) {
  check_scores(grad);
  check(isIntegralType(target.dtype(), false) && target.dim() > 0 && classes >= 0,
        "expected a batch of classes, but got {} of sizes {}", target.dtype(), target.sizes());
  check_like("the gradient", grad, target.sizes(), grad.dtype());
  check_like("weights", weights, target.sizes(), grad.dtype());
  DimVector sizes = target.sizes();
  sizes.insert(sizes.begin() + 1, classes);
  return TensorSpec::contiguous(sizes, grad.dtype());
}

std::array<TensorSpec, 3> _cross_entropy(const TensorBase& self, const TensorBase& target,
                                         const TensorBase& weight, int64_t reduction,
                                         int64_t ignore_index, double /*smoothing*/) {
  check(self.dim() == 2 && (self.dtype() == kFloat || self.dtype() == kDouble),
        "expected float32 or float64 scores of [batch, classes], but got {} of sizes {}",
        self.dtype(), self.sizes());
  const TensorSpec terms = _nll_terms(self, target, weight, ignore_index)[0];
  const TensorSpec total = TensorSpec::contiguous({}, self.dtype());
  return {loss_reduction(reduction) == LossReduction::None ? terms : total, total,
          TensorSpec::contiguous({self.size(0), 2}, self.dtype())};
}

TensorSpec _cross_entropy_backward(const TensorBase& grad, const TensorBase& self,
                                   const TensorBase& target, const TensorBase& weight,
                                   int64_t reduction, int64_t ignore_index, double smoothing,
                                   const TensorBase& total_weight, const TensorBase& statistics) {
  const auto forward = _cross_entropy(self, target, weight, reduction, ignore_index, smoothing);
  check_like("the gradient", grad, forward[0].sizes, self.dtype());
  check_like("total_weight", total_weight, forward[1].sizes, self.dtype());
  check_like("statistics", statistics, forward[2].sizes, self.dtype());
  return TensorSpec::contiguous(self.sizes(), self.dtype());
}

std::array<TensorSpec, 2> _multilabel_margins(const TensorBase& self, const TensorBase& target) {
  check_scores(self);
  check(self.dim() <= 2 && (self.dim() == 0 || self.size(-1) > 0),
        "expected scores of [classes] or [batch, classes] with a class, but got sizes {}",
        self.sizes());
  const bool both_single = self.dim() <= 1 && target.dim() <= 1 && self.numel() == target.numel();
  check(target.dtype() == kLong && (both_single || target.sizes() == self.sizes()),
        "the target must be int64 of sizes {}, but is {} of sizes {}", self.sizes(), target.dtype(),
        target.sizes());
  return {TensorSpec::contiguous(self.sizes().slice(0, self.dim() == 2 ? 1 : 0),
                                 compute_dtype(self.dtype())),
          TensorSpec::contiguous(target.sizes(), self.dtype())};
}

TensorSpec _multilabel_margin_slopes(const TensorBase& self, const TensorBase& target) {
  return TensorSpec::contiguous(self.sizes(), _multilabel_margins(self, target)[0].dtype);
}

std::array<TensorSpec, 2> _ctc_forward(const TensorBase& log_probs, const TensorBase& targets,
                                       const TensorBase& input_lengths,
                                       const TensorBase& target_lengths, int64_t blank,
                                       int64_t kept_states) {
  check_scores(log_probs);
  check(log_probs.dim() == 3 && log_probs.numel() > 0,
        "expected log_probs of [steps, batch, classes] with elements, but got sizes {}",
        log_probs.sizes());
  const int64_t batch = log_probs.size(1);
  check(blank >= 0 && blank < log_probs.size(2), "blank is {}, but there are {} classes", blank,
        log_probs.size(2));
  check(targets.dim() == 1 || (targets.dim() == 2 && targets.size(0) == batch),
        "targets must be joined in one dimension or have {} rows, but have sizes {}", batch,
        targets.sizes());
  check_lengths("input_lengths", input_lengths, batch);
  check_lengths("target_lengths", target_lengths, batch);
  return {TensorSpec::contiguous(batch, log_probs.dtype()),
          TensorSpec::contiguous({batch, log_probs.size(0), kept_states}, log_probs.dtype())};
}

TensorSpec _ctc_backward(const TensorBase& grad, const TensorBase& log_probs,
                         const TensorBase& targets, const TensorBase& input_lengths,
                         const TensorBase& target_lengths, int64_t blank) {
  const TensorSpec losses =
      _ctc_forward(log_probs, targets, input_lengths, target_lengths, blank, 0)[0];
  check_like("the gradient", grad, losses.sizes, losses.dtype);
  return TensorSpec::contiguous(log_probs.sizes(), log_probs.dtype());
}

}  // namespace rush::rules
