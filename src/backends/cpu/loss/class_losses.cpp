#include <algorithm>

#include <rushlight/parallel.h>

#include "backends/cpu/copy.h"
#include "backends/cpu/staged.h"
#include "core/visit_dtype.h"
#include "kernels/_multilabel_margin_slopes.h"
#include "kernels/_multilabel_margins.h"
#include "kernels/_nll_terms.h"
#include "kernels/_nll_terms_backward.h"

namespace rush::cpu {
namespace {

void check_label(int64_t label, int64_t classes) {
  check<IndexError>(label >= 0 && label < classes, "target {} is out of range for {} classes",
                    label, classes);
}

void nll_terms(const TensorBase& self, const TensorBase& target, const TensorBase& weight,
               int64_t ignore_index, const TensorBase& losses, const TensorBase& weights) {
  if (target.numel() == 0) return;
  const int64_t classes = self.size(1);
  const int64_t places = target.numel() / target.size(0);
  const StagedInput staged_scores(self, self.dtype());
  const StagedInput staged_target(target, kLong);
  const StagedInput staged_weight(weight, self.dtype());
  const int64_t* labels = staged_target.data<int64_t>();
  visit_floating(self.dtype(), [&]<class T>() {
    using Wide = ComputeType<T>;
    const T* class_weights = staged_weight.data<T>();
    T* loss = losses.data_ptr<T>();
    T* used = weights.data_ptr<T>();
    parallel_for(0, target.size(0), grain_for(places), [&](int64_t first, int64_t end) {
      for (int64_t row = first; row < end; ++row) {
        const T* scores = staged_scores.data<T>() + row * classes * places;
        for (int64_t place = 0, at = row * places; place < places; ++place, ++at) {
          const int64_t label = labels[at];
          loss[at] = used[at] = T(0.0F);
          if (label == ignore_index) continue;
          check_label(label, classes);
          used[at] = class_weights != nullptr ? class_weights[label] : T(1.0F);
          loss[at] = T(-Wide(scores[label * places + place]) * Wide(used[at]));
        }
      }
    });
  });
}

void nll_terms_backward(const TensorBase& grad, const TensorBase& target, const TensorBase& weights,
                        int64_t classes, int64_t ignore_index, const TensorBase& result) {
  if (result.numel() == 0) return;
  fill_elements(result, 0);
  const int64_t places = target.numel() / target.size(0);
  const StagedInput grads(grad, kDouble), used(weights, kDouble), labels(target, kLong);
  visit_floating(result.dtype(), [&]<class T>() {
    for (int64_t row = 0, at = 0; row < target.size(0); ++row) {
      T* const of_scores = result.data_ptr<T>() + row * classes * places;
      for (int64_t place = 0; place < places; ++place, ++at) {
        const int64_t label = labels.data<int64_t>()[at];
        if (label == ignore_index) continue;
        check_label(label, classes);
        of_scores[label * places + place] =
            T(static_cast<ComputeType<T>>(-grads.data<double>()[at] * used.data<double>()[at]));
      }
    }
  });
}

// `labels` end at the first -1. Each should beat every other class by 1: this calls
// `body(label, other, shortfall)` where one does not.
template <class Body>
void for_each_shortfall(const double* scores, IntArrayRef labels, double* is_label,
                        const Body& body) {
  const int64_t classes = std::ssize(labels);
  for (const int64_t label : labels) {
    check(label >= -1 && label < classes, "target {} is out of range for {} classes", label,
          classes);
  }
  const IntArrayRef listed(labels.begin(), std::find(labels.begin(), labels.end(), -1));
  std::fill_n(is_label, classes, 0);
  for (const int64_t label : listed) is_label[label] = 1;
  for (const int64_t label : listed) {
    for (int64_t other = 0; other < classes; ++other) {
      const double shortfall = 1 - scores[label] + scores[other];
      if (is_label[other] == 0 && shortfall > 0) body(label, other, shortfall);
    }
  }
}

void multilabel_margins(const TensorBase& self, const TensorBase& target, const TensorBase& losses,
                        const TensorBase& is_target) {
  const int64_t classes = self.dim() == 0 ? 1 : self.size(-1);
  const StagedInput scores(self, kDouble);
  const StagedInput labels(target, kLong);
  const StagedOutput sums(losses, kDouble);
  const StagedOutput flags(is_target, kDouble);
  parallel_for(0, losses.numel(), grain_for(classes), [&](int64_t first, int64_t end) {
    for (int64_t row = first; row < end; ++row) {
      const int64_t at = row * classes;
      double sum = 0;
      for_each_shortfall(
          scores.data<double>() + at, IntArrayRef(labels.data<int64_t>() + at, classes),
          flags.data<double>() + at, [&](int64_t, int64_t, double shortfall) { sum += shortfall; });
      sums.data<double>()[row] = sum / static_cast<double>(classes);
    }
  });
  sums.commit();
  flags.commit();
}

void multilabel_margin_slopes(const TensorBase& self, const TensorBase& target,
                              const TensorBase& result) {
  const int64_t classes = self.dim() == 0 ? 1 : self.size(-1);
  const double step = 1 / static_cast<double>(classes);
  const StagedInput scores(self, kDouble);
  const StagedInput labels(target, kLong);
  const StagedOutput staged(result, kDouble);
  parallel_for(0, self.numel() / classes, grain_for(classes), [&](int64_t first, int64_t end) {
    const Scratch<double> flags(classes);
    for (int64_t at = first * classes; at < end * classes; at += classes) {
      double* const slopes = staged.data<double>() + at;
      std::fill_n(slopes, classes, 0);
      for_each_shortfall(scores.data<double>() + at,
                         IntArrayRef(labels.data<int64_t>() + at, classes), flags.data(),
                         [&](int64_t label, int64_t other, double) {
                           slopes[label] -= step;
                           slopes[other] += step;
                         });
    }
  });
  staged.commit();
}

}  // namespace

void register_class_loss_kernels() {
  kernels::_nll_terms.set(kCPU, nll_terms);
  kernels::_nll_terms_backward.set(kCPU, nll_terms_backward);
  kernels::_multilabel_margin_slopes.set(kCPU, multilabel_margin_slopes);
  kernels::_multilabel_margins.set(kCPU, multilabel_margins);
}

}  // namespace rush::cpu
