#include "backends/cuda/loss/cross_entropy.h"
#include "backends/cuda/primitives/staging.h"
#include "kernels/_cross_entropy.h"
#include "kernels/_cross_entropy_backward.h"
#include "ops/loss/reduction_kind.h"

namespace rush::cuda_backend {
namespace {

// The arguments that both passes take.
class StagedCall {
 public:
  StagedCall(const TensorBase& self, const TensorBase& target, const TensorBase& weight,
             int64_t reduction, int64_t ignore_index, double smoothing)
      : scores_(self),
        labels_(target, kLong),
        weights_(weight),
        call_{.shape = {self.size(0), self.size(1)},
              .scores = scores_.elements(),
              .labels = labels_.data<int64_t>(),
              .weights = weights_.elements(),
              .ignore_index = ignore_index,
              .smoothing = smoothing,
              .is_mean = loss_reduction(reduction) == LossReduction::Mean,
              .is_per_row = loss_reduction(reduction) == LossReduction::None} {}

  CrossEntropy with(const TensorBase& total_weight, const Elements& statistics) const {
    CrossEntropy call = call_;
    call.total_weight = total_weight.data_ptr();
    call.statistics = statistics.data;
    return call;
  }

 private:
  StagedInput scores_;
  StagedInput labels_;
  StagedInput weights_;
  CrossEntropy call_;
};

void cross_entropy(const TensorBase& self, const TensorBase& target, const TensorBase& weight,
                   int64_t reduction, int64_t ignore_index, double smoothing,
                   const TensorBase& loss, const TensorBase& total_weight,
                   const TensorBase& statistics) {
  const StagedCall call(self, target, weight, reduction, ignore_index, smoothing);
  find_cross_entropy(call.with(total_weight, elements_of(statistics)), loss.data_ptr());
}

void cross_entropy_backward(const TensorBase& grad, const TensorBase& self,
                            const TensorBase& target, const TensorBase& weight, int64_t reduction,
                            int64_t ignore_index, double smoothing, const TensorBase& total_weight,
                            const TensorBase& statistics, const TensorBase& result) {
  const StagedCall call(self, target, weight, reduction, ignore_index, smoothing);
  const StagedInput grads(grad), pairs(statistics);
  differentiate_cross_entropy(call.with(total_weight, pairs.elements()), grads.data<void>(),
                              result.data_ptr());
}

}  // namespace

void register_cross_entropy_kernels() {
  kernels::_cross_entropy.set(kCUDA, cross_entropy);
  kernels::_cross_entropy_backward.set(kCUDA, cross_entropy_backward);
}

}  // namespace rush::cuda_backend
