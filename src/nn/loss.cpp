#include <ostream>

#include <rushlight/nn/loss.h>
#include <rushlight/ops/binary_cross_entropy.h>
#include <rushlight/ops/binary_cross_entropy_with_logits.h>
#include <rushlight/ops/cosine_embedding_loss.h>
#include <rushlight/ops/cross_entropy_loss.h>
#include <rushlight/ops/ctc_loss.h>
#include <rushlight/ops/hinge_embedding_loss.h>
#include <rushlight/ops/huber_loss.h>
#include <rushlight/ops/kl_div.h>
#include <rushlight/ops/l1_loss.h>
#include <rushlight/ops/log_sigmoid.h>
#include <rushlight/ops/margin_ranking_loss.h>
#include <rushlight/ops/mse_loss.h>
#include <rushlight/ops/multi_margin_loss.h>
#include <rushlight/ops/multilabel_margin_loss.h>
#include <rushlight/ops/nll_loss_nd.h>
#include <rushlight/ops/pairwise_distance.h>
#include <rushlight/ops/poisson_nll_loss.h>
#include <rushlight/ops/smooth_l1_loss.h>
#include <rushlight/ops/soft_margin_loss.h>
#include <rushlight/ops/triplet_margin_loss.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "nn/printed_form.h"

namespace rush::nn {
namespace functional {
namespace {

template <class Options>
int64_t code_of(const Options& options) {
  return enumtype::reduction_get_enum(options.reduction());
}

Tensor reduced(const Tensor& losses, enumtype::ReductionType reduction) {
  if (reduction == kNone) return losses;
  return reduction == kMean ? losses.mean() : losses.sum();
}

void warn_if_broadcast(const char* loss, const Tensor& input, const Tensor& target) {
  if (input.sizes() == target.sizes()) return;
  warn(format_message("{}: the input {} and the target {} are broadcast, which is seldom meant",
                      loss, input.sizes(), target.sizes()));
}

void check_same_sizes(const char* loss, const Tensor& input, const Tensor& target) {
  check<ValueError>(input.sizes() == target.sizes(),
                    "{}: the input {} and the target {} must have the same sizes", loss,
                    input.sizes(), target.sizes());
}

}  // namespace

Tensor l1_loss(const Tensor& input, const Tensor& target, const L1LossFuncOptions& options) {
  warn_if_broadcast("l1_loss", input, target);
  return rush::l1_loss(input, target, code_of(options));
}

Tensor mse_loss(const Tensor& input, const Tensor& target, const MSELossFuncOptions& options) {
  warn_if_broadcast("mse_loss", input, target);
  return rush::mse_loss(input, target, code_of(options));
}

Tensor soft_margin_loss(const Tensor& input, const Tensor& target,
                        const SoftMarginLossFuncOptions& options) {
  return rush::soft_margin_loss(input, target, code_of(options));
}

Tensor multilabel_margin_loss(const Tensor& input, const Tensor& target,
                              const MultilabelMarginLossFuncOptions& options) {
  return rush::multilabel_margin_loss(input, target, code_of(options));
}

Tensor smooth_l1_loss(const Tensor& input, const Tensor& target,
                      const SmoothL1LossFuncOptions& options) {
  warn_if_broadcast("smooth_l1_loss", input, target);
  return rush::smooth_l1_loss(input, target, code_of(options), options.beta().value_or(1));
}

Tensor smooth_l1_loss(const Tensor& input, const Tensor& target,
                      const SmoothL1LossFuncOptions& options, double beta) {
  check<ValueError>(!options.beta(),
                    "smooth_l1_loss: give beta in the options or as an argument, but not both");
  return smooth_l1_loss(input, target, SmoothL1LossFuncOptions(options).beta(beta));
}

Tensor huber_loss(const Tensor& input, const Tensor& target, const HuberLossFuncOptions& options) {
  warn_if_broadcast("huber_loss", input, target);
  return rush::huber_loss(input, target, code_of(options), options.delta());
}

Tensor kl_div(const Tensor& input, const Tensor& target, const KLDivFuncOptions& options) {
  const bool per_sample = options.reduction() == kBatchMean;
  const int64_t code =
      per_sample ? int64_t{Reduction::Sum} : static_cast<int64_t>(options.reduction().index());
  const Tensor loss = rush::kl_div(input, target, code, options.log_target());
  return per_sample && input.dim() > 0 ? loss / input.size(0) : loss;
}

Tensor nll_loss(const Tensor& input, const Tensor& target, const NLLLossFuncOptions& options) {
  return nll_loss_nd(input, target, options.weight(), code_of(options), options.ignore_index());
}

Tensor cross_entropy(const Tensor& input, const Tensor& target,
                     const CrossEntropyFuncOptions& options) {
  return cross_entropy_loss(input, target, options.weight(), code_of(options),
                            options.ignore_index(), options.label_smoothing());
}

Tensor binary_cross_entropy(const Tensor& input, const Tensor& target,
                            const BinaryCrossEntropyFuncOptions& options) {
  check_same_sizes("binary_cross_entropy", input, target);
  return rush::binary_cross_entropy(input, target, options.weight(), code_of(options));
}

Tensor binary_cross_entropy_with_logits(const Tensor& input, const Tensor& target,
                                        const BinaryCrossEntropyWithLogitsFuncOptions& options) {
  check_same_sizes("binary_cross_entropy_with_logits", input, target);
  return rush::binary_cross_entropy_with_logits(input, target, options.weight(),
                                                options.pos_weight(), code_of(options));
}

Tensor multilabel_soft_margin_loss(const Tensor& input, const Tensor& target,
                                   const MultilabelSoftMarginLossFuncOptions& options) {
  const Tensor likelihood = target * log_sigmoid(input) + (1 - target) * log_sigmoid(-input);
  const Tensor weighted = options.weight().defined() ? likelihood * options.weight() : likelihood;
  return reduced(-weighted.mean(-1), options.reduction());
}

Tensor multi_margin_loss(const Tensor& input, const Tensor& target,
                         const MultiMarginLossFuncOptions& options) {
  return rush::multi_margin_loss(input, target, options.p(), options.margin(), options.weight(),
                                 code_of(options));
}

Tensor hinge_embedding_loss(const Tensor& input, const Tensor& target,
                            const HingeEmbeddingLossFuncOptions& options) {
  return rush::hinge_embedding_loss(input, target, options.margin(), code_of(options));
}

Tensor poisson_nll_loss(const Tensor& input, const Tensor& target,
                        const PoissonNLLLossFuncOptions& options) {
  return rush::poisson_nll_loss(input, target, options.log_input(), options.full(), options.eps(),
                                code_of(options));
}

Tensor cosine_embedding_loss(const Tensor& input1, const Tensor& input2, const Tensor& target,
                             const CosineEmbeddingLossFuncOptions& options) {
  return rush::cosine_embedding_loss(input1, input2, target, options.margin(), code_of(options));
}

Tensor margin_ranking_loss(const Tensor& input1, const Tensor& input2, const Tensor& target,
                           const MarginRankingLossFuncOptions& options) {
  return rush::margin_ranking_loss(input1, input2, target, options.margin(), code_of(options));
}

Tensor triplet_margin_loss(const Tensor& anchor, const Tensor& positive, const Tensor& negative,
                           const TripletMarginLossFuncOptions& options) {
  return rush::triplet_margin_loss(anchor, positive, negative, options.margin(), options.p(),
                                   options.eps(), options.swap(), code_of(options));
}

Tensor triplet_margin_with_distance_loss(const Tensor& anchor, const Tensor& positive,
                                         const Tensor& negative,
                                         const TripletMarginWithDistanceLossFuncOptions& options) {
  const auto distance = [&](const Tensor& a, const Tensor& b) {
    return options.distance_function() ? (*options.distance_function())(a, b)
                                       : rush::pairwise_distance(a, b);
  };
  const Tensor near = distance(anchor, positive);
  Tensor far = distance(anchor, negative);
  if (options.swap()) far = far.minimum(distance(positive, negative));
  return reduced((near - far + options.margin()).clamp_min(0), options.reduction());
}

Tensor ctc_loss(const Tensor& log_probs, const Tensor& targets, const Tensor& input_lengths,
                const Tensor& target_lengths, const CTCLossFuncOptions& options) {
  return rush::ctc_loss(log_probs, targets, input_lengths, target_lengths, options.blank(),
                        code_of(options), options.zero_infinity());
}

}  // namespace functional

namespace detail {

template <class Options>
WeightedLoss<Options>::WeightedLoss(Options options) : options(std::move(options)) {
  WeightedLoss::reset();
}

template <class Options>
void WeightedLoss<Options>::reset() {
  // Only a clone comes here with tensors already, and must not share them.
  if (weight.defined()) options.weight(weight.clone());
  weight = register_buffer("weight", options.weight());
  if constexpr (requires { options.pos_weight(); }) {
    if (pos_weight.defined()) options.pos_weight(pos_weight.clone());
    pos_weight = register_buffer("pos_weight", options.pos_weight());
  }
}

template class WeightedLoss<NLLLossOptions>;
template class WeightedLoss<CrossEntropyLossOptions>;
template class WeightedLoss<BCELossOptions>;
template class WeightedLoss<BCEWithLogitsLossOptions>;
template class WeightedLoss<MultiLabelSoftMarginLossOptions>;
template class WeightedLoss<MultiMarginLossOptions>;

}  // namespace detail

Tensor L1LossImpl::forward(const Tensor& input, const Tensor& target) {
  return functional::l1_loss(input, target, options);
}

void L1LossImpl::pretty_print(std::ostream& stream) const { stream << PrintedForm("L1Loss"); }

Tensor MSELossImpl::forward(const Tensor& input, const Tensor& target) {
  return functional::mse_loss(input, target, options);
}

void MSELossImpl::pretty_print(std::ostream& stream) const { stream << PrintedForm("MSELoss"); }

Tensor SoftMarginLossImpl::forward(const Tensor& input, const Tensor& target) {
  return functional::soft_margin_loss(input, target, options);
}

void SoftMarginLossImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("SoftMarginLoss");
}

Tensor MultiLabelMarginLossImpl::forward(const Tensor& input, const Tensor& target) {
  return functional::multilabel_margin_loss(input, target, options);
}

void MultiLabelMarginLossImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("MultiLabelMarginLoss");
}

Tensor SmoothL1LossImpl::forward(const Tensor& input, const Tensor& target) {
  return functional::smooth_l1_loss(input, target, options);
}

void SmoothL1LossImpl::pretty_print(std::ostream& stream) const {
  stream << "torch::nn::SmoothL1Loss";
}

Tensor HuberLossImpl::forward(const Tensor& input, const Tensor& target) {
  return functional::huber_loss(input, target, options);
}

void HuberLossImpl::pretty_print(std::ostream& stream) const { stream << "torch::nn::HuberLoss"; }

Tensor KLDivLossImpl::forward(const Tensor& input, const Tensor& target) {
  return functional::kl_div(input, target, options);
}

void KLDivLossImpl::pretty_print(std::ostream& stream) const { stream << PrintedForm("KLDivLoss"); }

Tensor NLLLossImpl::forward(const Tensor& input, const Tensor& target) {
  return functional::nll_loss(input, target, NLLLossOptions(options).weight(weight));
}

void NLLLossImpl::pretty_print(std::ostream& stream) const { stream << PrintedForm("NLLLoss"); }

Tensor CrossEntropyLossImpl::forward(const Tensor& input, const Tensor& target) {
  return functional::cross_entropy(input, target, CrossEntropyLossOptions(options).weight(weight));
}

void CrossEntropyLossImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("CrossEntropyLoss");
}

Tensor BCELossImpl::forward(const Tensor& input, const Tensor& target) {
  return functional::binary_cross_entropy(input, target, options);
}

void BCELossImpl::pretty_print(std::ostream& stream) const { stream << PrintedForm("BCELoss"); }

Tensor BCEWithLogitsLossImpl::forward(const Tensor& input, const Tensor& target) {
  return functional::binary_cross_entropy_with_logits(input, target, options);
}

void BCEWithLogitsLossImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("BCEWithLogitsLoss");
}

Tensor MultiLabelSoftMarginLossImpl::forward(const Tensor& input, const Tensor& target) {
  return functional::multilabel_soft_margin_loss(input, target, options);
}

void MultiLabelSoftMarginLossImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("MultiLabelSoftMarginLoss");
}

Tensor MultiMarginLossImpl::forward(const Tensor& input, const Tensor& target) {
  return functional::multi_margin_loss(input, target, options);
}

void MultiMarginLossImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("MultiMarginLoss")
                .with("p", options.p())
                .with("margin", options.margin())
                .text("reduction", options.reduction().name());
}

Tensor HingeEmbeddingLossImpl::forward(const Tensor& input, const Tensor& target) {
  return functional::hinge_embedding_loss(input, target, options);
}

void HingeEmbeddingLossImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("HingeEmbeddingLoss").with("margin", options.margin());
}

Tensor PoissonNLLLossImpl::forward(const Tensor& input, const Tensor& target) {
  return functional::poisson_nll_loss(input, target, options);
}

void PoissonNLLLossImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("PoissonNLLLoss");
}

Tensor CosineEmbeddingLossImpl::forward(const Tensor& input1, const Tensor& input2,
                                        const Tensor& target) {
  return functional::cosine_embedding_loss(input1, input2, target, options);
}

void CosineEmbeddingLossImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("CosineEmbeddingLoss").with("margin", options.margin());
}

Tensor MarginRankingLossImpl::forward(const Tensor& input1, const Tensor& input2,
                                      const Tensor& target) {
  return functional::margin_ranking_loss(input1, input2, target, options);
}

void MarginRankingLossImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("MarginRankingLoss");
}

Tensor TripletMarginLossImpl::forward(const Tensor& anchor, const Tensor& positive,
                                      const Tensor& negative) {
  return functional::triplet_margin_loss(anchor, positive, negative, options);
}

void TripletMarginLossImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("TripletMarginLoss")
                .with("margin", options.margin())
                .with("p", options.p())
                .with("eps", options.eps())
                .with("swap", options.swap());
}

Tensor TripletMarginWithDistanceLossImpl::forward(const Tensor& anchor, const Tensor& positive,
                                                  const Tensor& negative) {
  return functional::triplet_margin_with_distance_loss(anchor, positive, negative, options);
}

void TripletMarginWithDistanceLossImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("TripletMarginWithDistanceLoss")
                .with("margin", options.margin())
                .with("swap", options.swap());
}

Tensor CTCLossImpl::forward(const Tensor& log_probs, const Tensor& targets,
                            const Tensor& input_lengths, const Tensor& target_lengths) {
  return functional::ctc_loss(log_probs, targets, input_lengths, target_lengths, options);
}

void CTCLossImpl::pretty_print(std::ostream& stream) const { stream << PrintedForm("CTCLoss"); }

}  // namespace rush::nn
