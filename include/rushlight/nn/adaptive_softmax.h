#pragma once

#include <rushlight/nn/containers.h>
#include <rushlight/nn/linear.h>

namespace rush::nn {

/// `cutoffs` splits the classes, most frequent first, into a shortlist and clusters. Each cluster
/// sees `div_value` times fewer features than the one before.
struct AdaptiveLogSoftmaxWithLossOptions {
  AdaptiveLogSoftmaxWithLossOptions(int64_t in_features, int64_t n_classes,
                                    std::vector<int64_t> cutoffs)
      : in_features_(in_features), n_classes_(n_classes), cutoffs_(std::move(cutoffs)) {}
  RUSH_ARG(int64_t, in_features);
  RUSH_ARG(int64_t, n_classes);
  RUSH_ARG(std::vector<int64_t>, cutoffs);
  RUSH_ARG(double, div_value) = 4;
  RUSH_ARG(bool, head_bias) = false;
};

struct ASMoutput {
  /// The log-probability of each target. Train on `-output.mean()`.
  Tensor output;
  double loss;
};

/// A softmax over many classes, which computes a cluster only for the samples that need it.
class AdaptiveLogSoftmaxWithLossImpl : public Cloneable<AdaptiveLogSoftmaxWithLossImpl> {
 public:
  AdaptiveLogSoftmaxWithLossImpl(int64_t in_features, int64_t n_classes,
                                 std::vector<int64_t> cutoffs);
  explicit AdaptiveLogSoftmaxWithLossImpl(AdaptiveLogSoftmaxWithLossOptions options);

  ASMoutput forward(const Tensor& input, const Tensor& target);
  /// Of all classes.
  Tensor log_prob(const Tensor& input);
  /// The likeliest class of each sample.
  Tensor predict(const Tensor& input);
  void reset() override;
  void reset_parameters();
  void pretty_print(std::ostream& stream) const override;

  AdaptiveLogSoftmaxWithLossOptions options;
  /// Those of the options, and then `n_classes`.
  std::vector<int64_t> cutoffs;
  int64_t shortlist_size = 0;
  int64_t n_clusters = 0;
  int64_t head_size = 0;
  Linear head = nullptr;
  ModuleList tail = nullptr;

 private:
  Tensor log_prob_in_cluster(int64_t cluster, const Tensor& input);
};
RUSH_MODULE(AdaptiveLogSoftmaxWithLoss);

}  // namespace rush::nn
