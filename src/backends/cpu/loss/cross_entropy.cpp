// Cross entropy, a row at a time. A row asks for the distribution
//
//   wanted(c) = weight(c) ((1 - smoothing) [c is the target] + smoothing / classes)
//
// Its loss is -sum(wanted log(softmax)), and that loss's gradient is sum(wanted) softmax - wanted.

#include <cmath>
#include <numeric>

#include <rushlight/parallel.h>

#include "backends/cpu/staged.h"
#include "kernels/_cross_entropy.h"
#include "kernels/_cross_entropy_backward.h"
#include "ops/loss/reduction_kind.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/loss/cross_entropy.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/float_or_double.h"
#include "backends/cpu/long_row-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

// An exponential takes several times as long as the light work that `grain_for` expects.
constexpr int64_t kCostPerElement = 2;

template <class T>
class Rows {
 public:
  Rows(const TensorBase& scores, const TensorBase& target, const TensorBase& weight,
       int64_t ignore_index, double smoothing)
      : scores_(scores, dtype_of<T>()),
        labels_(target, kLong),
        weights_(weight, dtype_of<T>()),
        count_(scores.size(0)),
        classes_(scores.size(1)),
        ignore_index_(ignore_index),
        smoothing_(smoothing),
        spread_(smoothing / static_cast<double>(classes_)),
        total_spread_(smoothing) {
    for (const int64_t label : IntArrayRef(labels_.data<int64_t>(), count_)) {
      check<IndexError>(label == ignore_index || (label >= 0 && label < classes_),
                        "target {} is out of range for {} classes", label, classes_);
    }
    if (const T* weights = weights_.data<T>(); weights != nullptr && smoothing > 0)
      total_spread_ = spread_ * std::accumulate(weights, weights + classes_, 0.0);
  }

  template <class Body>
  void for_each(const Body& body) const {
    parallel_for(0, count_, grain_for(kCostPerElement * classes_),
                 [&](int64_t first, int64_t end) HWY_ATTR {
                   for (int64_t row = first; row < end; ++row) body(row);
                 });
  }

  bool is_ignored(int64_t row) const { return label(row) == ignore_index_; }
  double weight(int64_t row) const {
    if (is_ignored(row)) return 0;
    return weights_.data<T>() != nullptr ? weights_.data<T>()[label(row)] : 1;
  }

  // Also sets the row's two statistics.
  HWY_FLATTEN double loss(int64_t row, T* statistics) const {
    const T* const scores = scores_.data<T>() + row * classes_;
    const T largest = row_maximum(scores, classes_);
    const auto shift = hn::Set(D(), largest);
    const double total = sum_long_row<T>(classes_, [&](auto sum, auto chunk) HWY_ATTR {
      const auto term = exp_nonpositive(D(), hn::Sub(chunk.load(scores), shift));
      return hn::Add(sum, chunk.padded(term, hn::Zero(D())));
    });
    statistics[0] = largest;
    statistics[1] = static_cast<T>(total);
    const double log_sum = std::log(statistics[1]);
    const double of_target = (largest - scores[label(row)] + log_sum) * weight(row);
    if (smoothing_ == 0) return of_target;
    const double gaps = sum_long_row<T>(classes_, [&](auto sum, auto chunk) HWY_ATTR {
      const auto gap = chunk.padded(hn::Sub(shift, chunk.load(scores)), hn::Zero(D()));
      return hn::MulAdd(gap, class_weights(chunk), sum);
    });
    return (1 - smoothing_) * of_target + spread_ * gaps + total_spread_ * log_sum;
  }

  HWY_FLATTEN void differentiate(int64_t row, double grad, const T* statistics, T* result) const {
    const T* const scores = scores_.data<T>() + row * classes_;
    const double of_target = (1 - smoothing_) * weight(row);
    const auto shift = hn::Set(D(), statistics[0]);
    const auto factor =
        hn::Set(D(), static_cast<T>(grad * (of_target + total_spread_) / statistics[1]));
    const auto spread = hn::Set(D(), static_cast<T>(grad * spread_));
    const bool smooths = smoothing_ > 0;
    for_each_chunk<T>(0, classes_, [&](auto chunk) HWY_ATTR {
      const auto term = hn::Mul(exp_nonpositive(D(), hn::Sub(chunk.load(scores), shift)), factor);
      chunk.store(smooths ? hn::NegMulAdd(spread, class_weights(chunk), term) : term, result);
    });
    result[label(row)] -= static_cast<T>(grad * of_target);
  }

 private:
  using D = hn::ScalableTag<T>;

  int64_t label(int64_t row) const { return labels_.data<int64_t>()[row]; }

  template <class Chunk>
  HWY_INLINE hn::Vec<D> class_weights(Chunk chunk) const {
    return weights_.data<T>() != nullptr ? chunk.load(weights_.data<T>()) : hn::Set(D(), T{1});
  }

  const StagedInput scores_;
  const StagedInput labels_;
  const StagedInput weights_;
  const int64_t count_;
  const int64_t classes_;
  const int64_t ignore_index_;
  const double smoothing_;
  const double spread_;  // What smoothing gives each class, before its weight.
  double total_spread_;  // And all of them, after their weights.
};

template <class T>
void cross_entropy(const TensorBase& self, const TensorBase& target, const TensorBase& weight,
                   int64_t reduction, int64_t ignore_index, double smoothing,
                   const TensorBase& loss, const TensorBase& total_weight,
                   const TensorBase& statistics) {
  const Rows<T> rows(self, target, weight, ignore_index, smoothing);
  const Scratch<double> losses(self.size(0));
  T* const pairs = statistics.data_ptr<T>();
  std::fill_n(pairs, statistics.numel(), T{0});
  rows.for_each([&](int64_t row) HWY_ATTR {
    losses[row] = rows.is_ignored(row) ? 0 : rows.loss(row, pairs + 2 * row);
  });

  double weights = 0;
  for (int64_t row = 0; row < self.size(0); ++row) weights += rows.weight(row);
  *total_weight.data_ptr<T>() = static_cast<T>(weights);
  if (loss_reduction(reduction) == LossReduction::None) {
    std::copy(losses.begin(), losses.end(), loss.data_ptr<T>());
    return;
  }
  const double sum = std::accumulate(losses.begin(), losses.end(), 0.0);
  const bool is_mean = loss_reduction(reduction) == LossReduction::Mean;
  *loss.data_ptr<T>() = static_cast<T>(is_mean ? sum / weights : sum);
}

template <class T>
void cross_entropy_backward(const TensorBase& grad, const TensorBase& self,
                            const TensorBase& target, const TensorBase& weight, int64_t reduction,
                            int64_t ignore_index, double smoothing, const TensorBase& total_weight,
                            const TensorBase& statistics, const TensorBase& result) {
  const Rows<T> rows(self, target, weight, ignore_index, smoothing);
  const StagedInput pairs(statistics, dtype_of<T>());
  const bool is_mean = loss_reduction(reduction) == LossReduction::Mean;
  const double divisor = is_mean ? *total_weight.data_ptr<T>() : 1;
  const T* const grads = grad.data_ptr<T>();
  const int64_t grad_stride = grad.dim() == 0 ? 0 : grad.stride(0);
  const int64_t classes = self.size(1);
  T* const gradients = result.data_ptr<T>();
  rows.for_each([&](int64_t row) HWY_ATTR {
    T* const gradient = gradients + row * classes;
    if (rows.is_ignored(row)) {
      std::fill_n(gradient, classes, T{0});
    } else {
      rows.differentiate(row, grads[row * grad_stride] / divisor, pairs.data<T>() + 2 * row,
                         gradient);
    }
  });
}

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {
namespace {

template <class... Arguments>
void forward_kernel(const TensorBase& self, Arguments... arguments) {
  RUSH_FOR_FLOAT_OR_DOUBLE(cross_entropy, self.dtype())(self, arguments...);
}

template <class... Arguments>
void backward_kernel(const TensorBase& grad, Arguments... arguments) {
  RUSH_FOR_FLOAT_OR_DOUBLE(cross_entropy_backward, grad.dtype())(grad, arguments...);
}

}  // namespace

void register_cross_entropy_kernels() {
  kernels::_cross_entropy.set(kCPU, forward_kernel);
  kernels::_cross_entropy_backward.set(kCPU, backward_kernel);
}

}  // namespace rush::cpu
#endif
