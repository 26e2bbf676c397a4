#include <cmath>
#include <ostream>

#include <rushlight/nn/adaptive_softmax.h>
#include <rushlight/nn/sequential.h>
#include <rushlight/ops/cat.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"

namespace rush::nn {
namespace {

// One element of each row.
Tensor picked(const Tensor& matrix, const Tensor& columns) {
  return matrix.gather(1, columns.unsqueeze(1)).squeeze(1);
}

Tensor positions_of(const Tensor& mask) { return mask.nonzero().squeeze(1); }

}  // namespace

AdaptiveLogSoftmaxWithLossImpl::AdaptiveLogSoftmaxWithLossImpl(int64_t in_features,
                                                               int64_t n_classes,
                                                               std::vector<int64_t> cutoffs)
    : AdaptiveLogSoftmaxWithLossImpl(
          AdaptiveLogSoftmaxWithLossOptions(in_features, n_classes, std::move(cutoffs))) {}

AdaptiveLogSoftmaxWithLossImpl::AdaptiveLogSoftmaxWithLossImpl(
    AdaptiveLogSoftmaxWithLossOptions options)
    : options(std::move(options)) {
  AdaptiveLogSoftmaxWithLossImpl::reset();
}

void AdaptiveLogSoftmaxWithLossImpl::reset() {
  cutoffs = options.cutoffs();
  cutoffs.push_back(options.n_classes());
  bool rises = cutoffs.size() > 1 && cutoffs[0] > 0;
  for (size_t i = 1; i < cutoffs.size(); ++i) rises = rises && cutoffs[i - 1] < cutoffs[i];
  check<ValueError>(
      rises, "cutoffs must be one or more rising numbers between 0 and n_classes {}, but are {}",
      options.n_classes(), IntArrayRef(options.cutoffs()));
  check<ValueError>(options.div_value() > 0, "div_value must be positive, but is {}",
                    options.div_value());

  shortlist_size = cutoffs[0];
  n_clusters = std::ssize(cutoffs) - 1;
  head_size = shortlist_size + n_clusters;
  head = register_module(
      "head", Linear(LinearOptions(options.in_features(), head_size).bias(options.head_bias())));
  tail = register_module("tail", ModuleList());
  for (int64_t i = 0; i < n_clusters; ++i) {
    const auto features =
        static_cast<int64_t>(options.in_features() / std::pow(options.div_value(), i + 1));
    // The order in which libtorch, as GCC builds it, draws their weights.
    const Linear classify(LinearOptions(features, cutoffs[i + 1] - cutoffs[i]).bias(false));
    const Linear project(LinearOptions(options.in_features(), features).bias(false));
    tail->push_back(Sequential(project, classify));
  }
}

void AdaptiveLogSoftmaxWithLossImpl::reset_parameters() {
  for (const auto& module : modules(false)) {
    if (LinearImpl* layer = module->as<Linear>()) layer->reset_parameters();
  }
}

Tensor AdaptiveLogSoftmaxWithLossImpl::log_prob_in_cluster(int64_t cluster, const Tensor& input) {
  return tail->at<SequentialImpl>(cluster).forward(input).log_softmax(1);
}

ASMoutput AdaptiveLogSoftmaxWithLossImpl::forward(const Tensor& input, const Tensor& target) {
  if (input.dim() == 1 && target.dim() == 0) {
    const ASMoutput single = forward(input.unsqueeze(0), target.unsqueeze(0));
    return {single.output.squeeze(0), single.loss};
  }
  check<ValueError>(
      input.dim() == 2 && target.dim() == 1 && input.size(0) == target.size(0),
      "expected an input of [batch, features] and a target of [batch], but got {} and {}",
      input.sizes(), target.sizes());
  check<IndexError>(!((target < 0) | (target >= options.n_classes())).any().item<bool>(),
                    "targets must be from 0 to {}", options.n_classes() - 1);

  // A class outside the shortlist has its cluster's probability, times its own within the cluster.
  Tensor output = input.new_zeros({input.size(0)});
  const Tensor head_columns = target.clone();
  for (int64_t i = 0; i < n_clusters; ++i) {
    const Tensor rows = positions_of((target >= cutoffs[i]) & (target < cutoffs[i + 1]));
    if (rows.numel() == 0) continue;
    head_columns.index_fill_(0, rows, shortlist_size + i);
    const Tensor within = log_prob_in_cluster(i, input.index_select(0, rows));
    output = output.index_copy(0, rows, picked(within, target.index_select(0, rows) - cutoffs[i]));
  }
  output = output + picked(head(input).log_softmax(1), head_columns);
  return {output, -output.mean().item<double>()};
}

Tensor AdaptiveLogSoftmaxWithLossImpl::log_prob(const Tensor& input) {
  const Tensor of_head = head(input).log_softmax(1);
  std::vector<Tensor> parts{of_head.narrow(1, 0, shortlist_size)};
  for (int64_t i = 0; i < n_clusters; ++i) {
    parts.push_back(log_prob_in_cluster(i, input) + of_head.narrow(1, shortlist_size + i, 1));
  }
  return cat(parts, 1);
}

Tensor AdaptiveLogSoftmaxWithLossImpl::predict(const Tensor& input) {
  // No class is likelier than its cluster, so a winner in the shortlist wins over all.
  const Tensor winners = head(input).argmax(1);
  const Tensor open = positions_of(winners >= shortlist_size);
  if (open.numel() == 0) return winners;
  return winners.index_copy(0, open, log_prob(input.index_select(0, open)).argmax(1));
}

void AdaptiveLogSoftmaxWithLossImpl::pretty_print(std::ostream& stream) const {
  stream << "torch::nn::AdaptiveLogSoftmaxWithLoss";
}

}  // namespace rush::nn
