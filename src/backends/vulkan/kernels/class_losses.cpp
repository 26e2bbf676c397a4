// The losses whose targets are the numbers of classes.

#include "backends/vulkan/primitives/indexed.h"
#include "backends/vulkan/primitives/moves.h"
#include "backends/vulkan/primitives/requirements.h"
#include "backends/vulkan/primitives/softmax.h"
#include "core/visit_dtype.h"
#include "kernels/_cross_entropy.h"
#include "kernels/_cross_entropy_backward.h"
#include "kernels/_multilabel_margin_slopes.h"
#include "kernels/_multilabel_margins.h"
#include "kernels/_nll_terms.h"
#include "ops/loss/reduction_kind.h"

namespace rush::vulkan_backend {
namespace {

Complaint bad_label(FaultKind kind, int64_t classes) {
  return {kind, "target {0} is out of range for {1} classes", {classes}};
}

struct Targets {
  Targets(const TensorBase& target, const TensorBase& class_weights, int64_t classes,
          int64_t ignore_index)
      : counts(stored(differ(Term(target).to(kLong), ignore_index))),
        labels(stored(where(counts, target, 0))),
        weight(counts) {
    require_range(labels, 0, std::max<int64_t>(classes - 1, 0),
                  bad_label(FaultKind::IndexError, classes));
    if (class_weights.defined()) weight = where(counts, gathered(class_weights, labels), 0);
  }

  // `scores` has its classes second.
  View pick(const View& scores) const {
    return gathered(scores.lines_along(1), labels.inserted(-1)).selected(-1, 0);
  }

  /// Whether it is not ignored.
  View counts;
  View labels;
  Term weight;
};

void nll_terms(const TensorBase& self, const TensorBase& target, const TensorBase& weight,
               int64_t ignore_index, const TensorBase& losses, const TensorBase& weights) {
  const Targets targets(target, weight, self.size(1), ignore_index);
  assign({{weights, targets.weight},
          {losses, where(targets.counts, -Term(targets.pick(self)) * targets.weight, 0)}});
}

void cross_entropy(const TensorBase& self, const TensorBase& target, const TensorBase& weight,
                   int64_t reduction, int64_t ignore_index, double smoothing,
                   const TensorBase& loss, const TensorBase& total_weight,
                   const TensorBase& statistics) {
  const Targets targets(target, weight, self.size(1), ignore_index);
  const View found = View::temporary(statistics.sizes(), self.dtype());
  Softmax{.scores = self, .statistics = found}.run();
  const View largest = found.selected(1, 0);
  const View log_sum = found.selected(1, 1);
  // Scores that are all -inf have no softmax.
  const Term is_empty = equal(log_sum, -kInfinity);
  const View kept = statistics;
  assign({{kept.selected(1, 0), where(targets.counts, where(is_empty, -kInfinity, largest), 0)},
          {kept.selected(1, 1), where(targets.counts, where(is_empty, kNaN, exp(log_sum)), 0)}});

  Term terms = (largest - Term(targets.pick(self)) + log_sum) * targets.weight * (1 - smoothing);
  if (smoothing > 0) {
    const Term surprise = largest.inserted(1) - Term(self) + log_sum.inserted(1);
    const View sums = reduced(stored(weight.defined() ? surprise * weight : surprise), 1);
    terms = multiply_add(terms, sums.selected(1, 0), smoothing / static_cast<double>(self.size(1)));
  }
  terms = where(targets.counts, terms, 0);
  reduce(stored(targets.weight), DimSet::all(), total_weight);
  const LossReduction kind = loss_reduction(reduction);
  if (kind == LossReduction::None) return assign(loss, terms);
  const Term total = reduced(stored(terms), 0).selected(0, 0);
  assign(loss, kind == LossReduction::Mean ? total / total_weight : total);
}

// A row wants the distribution weight(c) ((1 - smoothing) [c is the target] + smoothing / classes).
// Its gradient is sum(wanted) softmax - wanted.
void cross_entropy_backward(const TensorBase& grad, const TensorBase& self,
                            const TensorBase& target, const TensorBase& weight, int64_t reduction,
                            int64_t ignore_index, double smoothing, const TensorBase& total_weight,
                            const TensorBase& statistics, const TensorBase& result) {
  const int64_t classes = self.size(1);
  const Targets targets(target, weight, classes, ignore_index);
  const Term of_target = stored((targets.weight.to(self.dtype()) * (1 - smoothing))).inserted(1);
  const double share = smoothing / static_cast<double>(classes);
  Term wanted = where(equal(counting(classes), targets.labels.inserted(1)), of_target, 0);
  Term total = of_target;
  if (smoothing > 0) {
    wanted = wanted + (weight.defined() ? weight * Term(share) : share);
    total = total + (weight.defined() ? reduced(weight, 0) * Term(share) : smoothing);
  }
  Term factor = View(grad).inserted(-1);
  if (loss_reduction(reduction) == LossReduction::Mean) factor = factor / total_weight;
  const Term softmax =
      exp(self - Term(View(statistics).narrowed(1, 0, 1))) / View(statistics).narrowed(1, 1, 1);
  assign(result, where(targets.counts.inserted(1), (softmax * total - wanted) * factor, 0));
}

// Each row's labels end at its first -1, and each should beat every other class by 1.
struct Margins {
  Margins(const TensorBase& self, const TensorBase& target)
      : scores(View(self).lines_along(-1)), classes(scores.size(-1)) {
    const View labels = View(target).lines_along(-1);
    require_range(labels, -1, classes - 1, bad_label(FaultKind::Error, classes));
    const View is_listed =
        stored(equal(running_sums(stored(Term(labels) < 0)), 0).to(compute_dtype(self.dtype())));
    listings = View::temporary(scores.sizes, is_listed.dtype);
    fill(listings, 0);
    fold_indexed(kSum, listings, labels, is_listed);
  }

  // For each listed class, and each other one: `term` of its shortfall, times the listings.
  View pairs(Term (*term)(const Term&)) const {
    const Term shortfall = 1 - Term(scores.inserted(-1)) + scores.inserted(-2);
    const Term times = where(listings.inserted(-2), 0, listings.inserted(-1));
    return stored(where(both(times > 0, shortfall > 0), times * term(shortfall) / classes, 0));
  }

  View scores;
  int64_t classes;
  View listings;
};

void multilabel_margins(const TensorBase& self, const TensorBase& target, const TensorBase& losses,
                        const TensorBase& is_target) {
  const Margins margins(self, target);
  const View terms = margins.pairs([](const Term& shortfall) { return shortfall; });
  const View totals = reduced(flattened(terms, terms.rank() - 2, terms.rank()), -1);
  copy(losses, totals.selected(-1, 0));
  assign(View(is_target).lines_along(-1), Term(margins.listings) > 0);
}

void multilabel_margin_slopes(const TensorBase& self, const TensorBase& target,
                              const TensorBase& result) {
  const View terms = Margins(self, target).pairs([](const Term& /*shortfall*/) { return Term(1); });
  assign(View(result).lines_along(-1),
         Term(reduced(terms, -2).selected(-2, 0)) - reduced(terms, -1).selected(-1, 0));
}

}  // namespace

void register_class_loss_kernels() {
  kernels::_nll_terms.set(kVulkan, nll_terms);
  kernels::_cross_entropy.set(kVulkan, cross_entropy);
  kernels::_cross_entropy_backward.set(kVulkan, cross_entropy_backward);
  kernels::_multilabel_margins.set(kVulkan, multilabel_margins);
  kernels::_multilabel_margin_slopes.set(kVulkan, multilabel_margin_slopes);
}

}  // namespace rush::vulkan_backend
