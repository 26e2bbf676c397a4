#include <rushlight/nn/init.h>
#include <rushlight/nn/normalization.h>
#include <rushlight/ops/arange.h>
#include <rushlight/ops/avg_pool2d.h>
#include <rushlight/ops/batch_norm.h>
#include <rushlight/ops/div.h>
#include <rushlight/ops/empty.h>
#include <rushlight/ops/group_norm.h>
#include <rushlight/ops/instance_norm.h>
#include <rushlight/ops/layer_norm.h>
#include <rushlight/ops/pad.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "nn/new_parameter.h"
#include "nn/printed_form.h"

namespace rush::nn {
namespace {

void check_rank(const char* norm, size_t rank, const Tensor& input, int64_t least) {
  const auto most = static_cast<int64_t>(rank) + 2;
  if (input.dim() >= least && input.dim() <= most) return;
  fail<ValueError>(least == most
                       ? "{0}{1}d needs an input of {3} dimensions, but got sizes {4}"
                       : "{0}{1}d needs an input of {2} or {3} dimensions, but got sizes {4}",
                   norm, rank, least, most, input.sizes());
}

// Over a window of `size` channels around each, with zeros past the ends.
Tensor mean_over_channels(const Tensor& input, int64_t size) {
  const Tensor images = pad(input.flatten(2).unsqueeze(1), {0, 0, size / 2, (size - 1) / 2});
  return avg_pool2d(images, {size, 1}, {1, 1}).reshape(input.sizes());
}

template <class Options>
void print_tracking_norm(std::ostream& stream, const char* norm, size_t rank,
                         const Options& options) {
  stream << PrintedForm(norm, rank)
                .with(nullptr, options.num_features())
                .with("eps", options.eps())
                .with("momentum", options.momentum())
                .with("affine", options.affine())
                .with("track_running_stats", options.track_running_stats());
}

}  // namespace

namespace functional {

Tensor batch_norm(const Tensor& input, const Tensor& running_mean, const Tensor& running_var,
                  const BatchNormFuncOptions& options) {
  check<ValueError>(
      !options.training() || input.dim() < 2 || input.numel() == 0 || input.numel() > input.size(1),
      "batch norm cannot train on one value per channel, but got sizes {}. Use a larger batch, or "
      "call eval()",
      input.sizes());
  return rush::batch_norm(input, options.weight(), options.bias(), running_mean, running_var,
                          options.training(), options.momentum(), options.eps(), true);
}

Tensor instance_norm(const Tensor& input, const InstanceNormFuncOptions& options) {
  return rush::instance_norm(input, options.weight(), options.bias(), options.running_mean(),
                             options.running_var(), options.use_input_stats(), options.momentum(),
                             options.eps(), true);
}

Tensor layer_norm(const Tensor& input, const LayerNormFuncOptions& options) {
  return rush::layer_norm(input, options.normalized_shape(), options.weight(), options.bias(),
                          options.eps());
}

Tensor group_norm(const Tensor& input, const GroupNormFuncOptions& options) {
  return rush::group_norm(input, options.num_groups(), options.weight(), options.bias(),
                          options.eps());
}

Tensor local_response_norm(const Tensor& input, const LocalResponseNormFuncOptions& options) {
  const int64_t size = options.size();
  check<ValueError>(input.dim() >= 3 && size > 0,
                    "local_response_norm needs an input of 3 or more dimensions and a positive "
                    "size, but got sizes {} and {}",
                    input.sizes(), size);
  if (input.numel() == 0) return input;
  const Tensor mean = mean_over_channels(input * input, size);
  return input / (mean * options.alpha() + options.k()).pow(options.beta());
}

Tensor normalize(const Tensor& input, const NormalizeFuncOptions& options) {
  const Tensor norm = input.norm(options.p(), {options.dim()}, true).clamp_min(options.eps());
  return options.out() ? div_out(*options.out(), input, norm) : input / norm;
}

}  // namespace functional

namespace detail {

void AffineNorm::register_affine(bool affine, IntArrayRef sizes) {
  weight = new_parameter(*this, "weight", sizes, affine);
  bias = new_parameter(*this, "bias", sizes, affine);
  reset_parameters();
}

void AffineNorm::reset_parameters() {
  if (weight.defined()) init::ones_(weight);
  if (bias.defined()) init::zeros_(bias);
}

void TrackingNorm::register_statistics(bool tracked, int64_t features) {
  running_mean = register_buffer("running_mean", tracked ? empty({features}) : Tensor());
  running_var = register_buffer("running_var", tracked ? empty({features}) : Tensor());
  num_batches_tracked =
      register_buffer("num_batches_tracked", tracked ? empty({}, kLong) : Tensor());
  reset_running_stats();
}

void TrackingNorm::reset_running_stats() {
  if (!running_mean.defined()) return;
  running_mean.zero_();
  running_var.fill_(1);
  num_batches_tracked.zero_();
}

void TrackingNorm::reset_parameters() {
  reset_running_stats();
  AffineNorm::reset_parameters();
}

template <size_t D>
BatchNorm<D>::BatchNorm(const BatchNormOptions& options) : options(options) {
  BatchNorm::reset();
}

template <size_t D>
void BatchNorm<D>::reset() {
  register_affine(options.affine(), {options.num_features()});
  register_statistics(options.track_running_stats(), options.num_features());
}

template <size_t D>
Tensor BatchNorm<D>::forward(const Tensor& input) {
  check_rank("BatchNorm", D, input, D == 1 ? 2 : D + 2);
  double momentum = options.momentum().value_or(0);
  if (is_training() && options.track_running_stats() && num_batches_tracked.defined()) {
    num_batches_tracked.add_(1);
    if (!options.momentum()) momentum = 1 / num_batches_tracked.item().toDouble();
  }
  return functional::batch_norm(input, running_mean, running_var,
                                functional::BatchNormFuncOptions()
                                    .weight(weight)
                                    .bias(bias)
                                    .training(is_training() || !options.track_running_stats())
                                    .momentum(momentum)
                                    .eps(options.eps()));
}

template <size_t D>
void BatchNorm<D>::pretty_print(std::ostream& stream) const {
  print_tracking_norm(stream, "BatchNorm", D, options);
}

template <size_t D>
InstanceNorm<D>::InstanceNorm(const InstanceNormOptions& options) : options(options) {
  InstanceNorm::reset();
}

template <size_t D>
void InstanceNorm<D>::reset() {
  register_affine(options.affine(), {options.num_features()});
  register_statistics(options.track_running_stats(), options.num_features());
}

template <size_t D>
Tensor InstanceNorm<D>::forward(const Tensor& input) {
  check_rank("InstanceNorm", D, input, D + 1);
  if (input.dim() == D + 1) return forward(input.unsqueeze(0)).squeeze(0);
  return instance_norm(input, weight, bias, running_mean, running_var,
                       is_training() || !options.track_running_stats(), options.momentum(),
                       options.eps(), true);
}

template <size_t D>
void InstanceNorm<D>::pretty_print(std::ostream& stream) const {
  print_tracking_norm(stream, "InstanceNorm", D, options);
}

template class BatchNorm<1>;
template class BatchNorm<2>;
template class BatchNorm<3>;
template class InstanceNorm<1>;
template class InstanceNorm<2>;
template class InstanceNorm<3>;

}  // namespace detail

LayerNormImpl::LayerNormImpl(std::vector<int64_t> normalized_shape)
    : LayerNormImpl(LayerNormOptions(std::move(normalized_shape))) {}

LayerNormImpl::LayerNormImpl(LayerNormOptions options) : options(std::move(options)) {
  LayerNormImpl::reset();
}

void LayerNormImpl::reset() {
  register_affine(options.elementwise_affine(), options.normalized_shape());
}

Tensor LayerNormImpl::forward(const Tensor& input) {
  return layer_norm(input, options.normalized_shape(), weight, bias, options.eps());
}

void LayerNormImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("LayerNorm")
                .with(nullptr, options.normalized_shape())
                .with("eps", options.eps())
                .with("elementwise_affine", options.elementwise_affine());
}

GroupNormImpl::GroupNormImpl(int64_t num_groups, int64_t num_channels)
    : GroupNormImpl(GroupNormOptions(num_groups, num_channels)) {}

GroupNormImpl::GroupNormImpl(const GroupNormOptions& options) : options(options) {
  GroupNormImpl::reset();
}

void GroupNormImpl::reset() { register_affine(options.affine(), {options.num_channels()}); }

Tensor GroupNormImpl::forward(const Tensor& input) {
  return group_norm(input, options.num_groups(), weight, bias, options.eps());
}

void GroupNormImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("GroupNorm")
                .with(nullptr, options.num_groups())
                .with(nullptr, options.num_channels())
                .with("eps", options.eps())
                .with("affine", options.affine());
}

Tensor LocalResponseNormImpl::forward(const Tensor& input) {
  return functional::local_response_norm(input, options);
}

void LocalResponseNormImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("LocalResponseNorm")
                .with(nullptr, options.size())
                .with("alpha", options.alpha())
                .with("beta", options.beta())
                .with("k", options.k());
}

Tensor CrossMapLRN2dImpl::forward(const Tensor& input) {
  check_rank("CrossMapLRN", 2, input, 4);
  check<ValueError>(options.size() > 0, "CrossMapLRN2d needs a positive size, but got {}",
                    options.size());
  if (input.numel() == 0) return input;
  // PyTorch's window is odd, and the first channel never leaves it.
  const int64_t reach = (options.size() - 1) / 2;
  const Tensor squares = input * input;
  const Tensor is_past_first = arange(input.size(1), input.options().dtype(kLong)) > reach;
  const Tensor sum = mean_over_channels(squares, 2 * reach + 1) * (2 * reach + 1) +
                     squares.narrow(1, 0, 1) * is_past_first.view({-1, 1, 1});
  return input / (sum * (options.alpha() / options.size()) + options.k()).pow(options.beta());
}

void CrossMapLRN2dImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("CrossMapLRN2d")
                .with(nullptr, options.size())
                .with("alpha", options.alpha())
                .with("beta", options.beta())
                .with("k", options.k());
}

}  // namespace rush::nn
