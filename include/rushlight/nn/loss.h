#pragma once

#include <concepts>

#include <rushlight/detail/module_forms.h>
#include <rushlight/enum.h>

namespace rush::nn {
namespace detail {

/// Registers the options' weights as buffers, so that they are saved and moved.
template <class Options>
class WeightedLoss : public CloneableModule {
 public:
  explicit WeightedLoss(Options options = {});
  void reset() override;

  Options options;
  Tensor weight;
  /// Undefined but in `BCEWithLogitsLoss`.
  Tensor pos_weight;
};

}  // namespace detail

/// The options of the losses that have no others.
struct ReductionOptions {
  using reduction_t = enumtype::ReductionType;
  ReductionOptions() = default;
  ReductionOptions(std::convertible_to<reduction_t> auto reduction) : reduction_(reduction) {}
  RUSH_ARG(reduction_t, reduction) = kMean;
};
using L1LossOptions = ReductionOptions;
using MSELossOptions = ReductionOptions;
using SoftMarginLossOptions = ReductionOptions;
using MultiLabelMarginLossOptions = ReductionOptions;
RUSH_MODULE_WITH_FORWARD(L1Loss, detail::Configured<L1LossOptions>, const Tensor& input,
                         const Tensor& target);
RUSH_MODULE_WITH_FORWARD(MSELoss, detail::Configured<MSELossOptions>, const Tensor& input,
                         const Tensor& target);
RUSH_MODULE_WITH_FORWARD(SoftMarginLoss, detail::Configured<SoftMarginLossOptions>,
                         const Tensor& input, const Tensor& target);
RUSH_MODULE_WITH_FORWARD(MultiLabelMarginLoss, detail::Configured<MultiLabelMarginLossOptions>,
                         const Tensor& input, const Tensor& target);

struct SmoothL1LossOptions {
  using reduction_t = enumtype::ReductionType;
  SmoothL1LossOptions() = default;
  SmoothL1LossOptions(std::convertible_to<reduction_t> auto reduction) : reduction_(reduction) {}
  RUSH_ARG(reduction_t, reduction) = kMean;
  RUSH_ARG(std::optional<double>, beta);
};
RUSH_MODULE_WITH_FORWARD(SmoothL1Loss, detail::Configured<SmoothL1LossOptions>, const Tensor& input,
                         const Tensor& target);

struct HuberLossOptions {
  using reduction_t = enumtype::ReductionType;
  HuberLossOptions() = default;
  HuberLossOptions(std::convertible_to<reduction_t> auto reduction) : reduction_(reduction) {}
  RUSH_ARG(reduction_t, reduction) = kMean;
  RUSH_ARG(double, delta) = 1;
};
RUSH_MODULE_WITH_FORWARD(HuberLoss, detail::Configured<HuberLossOptions>, const Tensor& input,
                         const Tensor& target);

struct KLDivLossOptions {
  using reduction_t =
      enumtype::OneOf<enumtype::kNone, enumtype::kMean, enumtype::kSum, enumtype::kBatchMean>;
  KLDivLossOptions() = default;
  KLDivLossOptions(std::convertible_to<reduction_t> auto reduction) : reduction_(reduction) {}
  RUSH_ARG(reduction_t, reduction) = kMean;
  RUSH_ARG(bool, log_target) = false;
};
RUSH_MODULE_WITH_FORWARD(KLDivLoss, detail::Configured<KLDivLossOptions>, const Tensor& input,
                         const Tensor& target);

struct NLLLossOptions {
  using reduction_t = enumtype::ReductionType;
  RUSH_ARG(Tensor, weight);
  RUSH_ARG(int64_t, ignore_index) = -100;
  RUSH_ARG(reduction_t, reduction) = kMean;
};
RUSH_MODULE_WITH_FORWARD(NLLLoss, detail::WeightedLoss<NLLLossOptions>, const Tensor& input,
                         const Tensor& target);

struct CrossEntropyLossOptions {
  using reduction_t = enumtype::ReductionType;
  RUSH_ARG(Tensor, weight);
  RUSH_ARG(int64_t, ignore_index) = -100;
  RUSH_ARG(double, label_smoothing) = 0;
  RUSH_ARG(reduction_t, reduction) = kMean;
};
RUSH_MODULE_WITH_FORWARD(CrossEntropyLoss, detail::WeightedLoss<CrossEntropyLossOptions>,
                         const Tensor& input, const Tensor& target);

struct BCELossOptions {
  using reduction_t = enumtype::ReductionType;
  RUSH_ARG(Tensor, weight);
  RUSH_ARG(reduction_t, reduction) = kMean;
};
RUSH_MODULE_WITH_FORWARD(BCELoss, detail::WeightedLoss<BCELossOptions>, const Tensor& input,
                         const Tensor& target);

struct BCEWithLogitsLossOptions {
  using reduction_t = enumtype::ReductionType;
  RUSH_ARG(Tensor, weight);
  RUSH_ARG(Tensor, pos_weight);
  RUSH_ARG(reduction_t, reduction) = kMean;
};
RUSH_MODULE_WITH_FORWARD(BCEWithLogitsLoss, detail::WeightedLoss<BCEWithLogitsLossOptions>,
                         const Tensor& input, const Tensor& target);

struct MultiLabelSoftMarginLossOptions {
  using reduction_t = enumtype::ReductionType;
  RUSH_ARG(Tensor, weight);
  RUSH_ARG(reduction_t, reduction) = kMean;
};
RUSH_MODULE_WITH_FORWARD(MultiLabelSoftMarginLoss,
                         detail::WeightedLoss<MultiLabelSoftMarginLossOptions>, const Tensor& input,
                         const Tensor& target);

struct MultiMarginLossOptions {
  using reduction_t = enumtype::ReductionType;
  RUSH_ARG(Tensor, weight);
  RUSH_ARG(int64_t, p) = 1;
  RUSH_ARG(double, margin) = 1;
  RUSH_ARG(reduction_t, reduction) = kMean;
};
RUSH_MODULE_WITH_FORWARD(MultiMarginLoss, detail::WeightedLoss<MultiMarginLossOptions>,
                         const Tensor& input, const Tensor& target);

struct HingeEmbeddingLossOptions {
  using reduction_t = enumtype::ReductionType;
  RUSH_ARG(double, margin) = 1;
  RUSH_ARG(reduction_t, reduction) = kMean;
};
RUSH_MODULE_WITH_FORWARD(HingeEmbeddingLoss, detail::Configured<HingeEmbeddingLossOptions>,
                         const Tensor& input, const Tensor& target);

struct PoissonNLLLossOptions {
  using reduction_t = enumtype::ReductionType;
  RUSH_ARG(bool, log_input) = true;
  RUSH_ARG(bool, full) = false;
  RUSH_ARG(double, eps) = 1e-8;
  RUSH_ARG(reduction_t, reduction) = kMean;
};
RUSH_MODULE_WITH_FORWARD(PoissonNLLLoss, detail::Configured<PoissonNLLLossOptions>,
                         const Tensor& input, const Tensor& target);

struct CosineEmbeddingLossOptions {
  using reduction_t = enumtype::ReductionType;
  RUSH_ARG(double, margin) = 0;
  RUSH_ARG(reduction_t, reduction) = kMean;
};
RUSH_MODULE_WITH_FORWARD(CosineEmbeddingLoss, detail::Configured<CosineEmbeddingLossOptions>,
                         const Tensor& input1, const Tensor& input2, const Tensor& target);

struct MarginRankingLossOptions {
  using reduction_t = enumtype::ReductionType;
  RUSH_ARG(double, margin) = 0;
  RUSH_ARG(reduction_t, reduction) = kMean;
};
RUSH_MODULE_WITH_FORWARD(MarginRankingLoss, detail::Configured<MarginRankingLossOptions>,
                         const Tensor& input1, const Tensor& input2, const Tensor& target);

struct TripletMarginLossOptions {
  using reduction_t = enumtype::ReductionType;
  RUSH_ARG(double, margin) = 1;
  RUSH_ARG(double, p) = 2;
  RUSH_ARG(double, eps) = 1e-6;
  RUSH_ARG(bool, swap) = false;
  RUSH_ARG(reduction_t, reduction) = kMean;
};
RUSH_MODULE_WITH_FORWARD(TripletMarginLoss, detail::Configured<TripletMarginLossOptions>,
                         const Tensor& anchor, const Tensor& positive, const Tensor& negative);

struct TripletMarginWithDistanceLossOptions {
  using reduction_t = enumtype::ReductionType;
  using distance_function_t = std::function<Tensor(const Tensor&, const Tensor&)>;
  RUSH_ARG(std::optional<distance_function_t>, distance_function);
  RUSH_ARG(double, margin) = 1;
  RUSH_ARG(bool, swap) = false;
  RUSH_ARG(reduction_t, reduction) = kMean;
};
RUSH_MODULE_WITH_FORWARD(TripletMarginWithDistanceLoss,
                         detail::Configured<TripletMarginWithDistanceLossOptions>,
                         const Tensor& anchor, const Tensor& positive, const Tensor& negative);

struct CTCLossOptions {
  using reduction_t = enumtype::ReductionType;
  RUSH_ARG(int64_t, blank) = 0;
  RUSH_ARG(bool, zero_infinity) = false;
  RUSH_ARG(reduction_t, reduction) = kMean;
};
RUSH_MODULE_WITH_FORWARD(CTCLoss, detail::Configured<CTCLossOptions>, const Tensor& log_probs,
                         const Tensor& targets, const Tensor& input_lengths,
                         const Tensor& target_lengths);

namespace functional {

using L1LossFuncOptions = L1LossOptions;
using MSELossFuncOptions = MSELossOptions;
using SoftMarginLossFuncOptions = SoftMarginLossOptions;
using MultilabelMarginLossFuncOptions = MultiLabelMarginLossOptions;
using SmoothL1LossFuncOptions = SmoothL1LossOptions;
using HuberLossFuncOptions = HuberLossOptions;
using KLDivFuncOptions = KLDivLossOptions;
using NLLLossFuncOptions = NLLLossOptions;
using CrossEntropyFuncOptions = CrossEntropyLossOptions;
using BinaryCrossEntropyFuncOptions = BCELossOptions;
using BinaryCrossEntropyWithLogitsFuncOptions = BCEWithLogitsLossOptions;
using MultilabelSoftMarginLossFuncOptions = MultiLabelSoftMarginLossOptions;
using MultiMarginLossFuncOptions = MultiMarginLossOptions;
using HingeEmbeddingLossFuncOptions = HingeEmbeddingLossOptions;
using PoissonNLLLossFuncOptions = PoissonNLLLossOptions;
using CosineEmbeddingLossFuncOptions = CosineEmbeddingLossOptions;
using MarginRankingLossFuncOptions = MarginRankingLossOptions;
using TripletMarginLossFuncOptions = TripletMarginLossOptions;
using TripletMarginWithDistanceLossFuncOptions = TripletMarginWithDistanceLossOptions;
using CTCLossFuncOptions = CTCLossOptions;

Tensor l1_loss(const Tensor& input, const Tensor& target, const L1LossFuncOptions& options = {});
Tensor mse_loss(const Tensor& input, const Tensor& target, const MSELossFuncOptions& options = {});
Tensor soft_margin_loss(const Tensor& input, const Tensor& target,
                        const SoftMarginLossFuncOptions& options = {});
Tensor multilabel_margin_loss(const Tensor& input, const Tensor& target,
                              const MultilabelMarginLossFuncOptions& options = {});
Tensor smooth_l1_loss(const Tensor& input, const Tensor& target,
                      const SmoothL1LossFuncOptions& options = {});
Tensor smooth_l1_loss(const Tensor& input, const Tensor& target,
                      const SmoothL1LossFuncOptions& options, double beta);
Tensor huber_loss(const Tensor& input, const Tensor& target,
                  const HuberLossFuncOptions& options = {});
Tensor kl_div(const Tensor& input, const Tensor& target, const KLDivFuncOptions& options = {});
Tensor nll_loss(const Tensor& input, const Tensor& target, const NLLLossFuncOptions& options = {});
Tensor cross_entropy(const Tensor& input, const Tensor& target,
                     const CrossEntropyFuncOptions& options = {});
Tensor binary_cross_entropy(const Tensor& input, const Tensor& target,
                            const BinaryCrossEntropyFuncOptions& options = {});
Tensor binary_cross_entropy_with_logits(
    const Tensor& input, const Tensor& target,
    const BinaryCrossEntropyWithLogitsFuncOptions& options = {});
Tensor multilabel_soft_margin_loss(const Tensor& input, const Tensor& target,
                                   const MultilabelSoftMarginLossFuncOptions& options = {});
Tensor multi_margin_loss(const Tensor& input, const Tensor& target,
                         const MultiMarginLossFuncOptions& options = {});
Tensor hinge_embedding_loss(const Tensor& input, const Tensor& target,
                            const HingeEmbeddingLossFuncOptions& options = {});
Tensor poisson_nll_loss(const Tensor& input, const Tensor& target,
                        const PoissonNLLLossFuncOptions& options = {});
Tensor cosine_embedding_loss(const Tensor& input1, const Tensor& input2, const Tensor& target,
                             const CosineEmbeddingLossFuncOptions& options = {});
Tensor margin_ranking_loss(const Tensor& input1, const Tensor& input2, const Tensor& target,
                           const MarginRankingLossFuncOptions& options = {});
Tensor triplet_margin_loss(const Tensor& anchor, const Tensor& positive, const Tensor& negative,
                           const TripletMarginLossFuncOptions& options = {});
Tensor triplet_margin_with_distance_loss(
    const Tensor& anchor, const Tensor& positive, const Tensor& negative,
    const TripletMarginWithDistanceLossFuncOptions& options = {});
Tensor ctc_loss(const Tensor& log_probs, const Tensor& targets, const Tensor& input_lengths,
                const Tensor& target_lengths, const CTCLossFuncOptions& options = {});

}  // namespace functional
}  // namespace rush::nn
