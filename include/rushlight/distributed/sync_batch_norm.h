#pragma once

#include <rushlight/distributed/process_group.h>
#include <rushlight/nn/normalization.h>

namespace rush::distributed {

/// Batch norm of any number of dimensions, which in training takes its statistics over the batches
/// of all ranks. Those may differ in size, or be empty.
class SyncBatchNormImpl : public nn::Cloneable<SyncBatchNormImpl, nn::detail::TrackingNorm> {
 public:
  explicit SyncBatchNormImpl(const nn::BatchNormOptions& options, OptionalGroup group = {});

  Tensor forward(const Tensor& input);
  void reset() override;
  void pretty_print(std::ostream& stream) const override;

  nn::BatchNormOptions options;

 private:
  void track(const Tensor& mean, const Tensor& unbiased_variance);

  OptionalGroup group_;
};
RUSH_MODULE(SyncBatchNorm);

}  // namespace rush::distributed
