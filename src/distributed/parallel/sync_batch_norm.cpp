#include <rushlight/distributed/sync_batch_norm.h>

#include <ostream>

#include <rushlight/autograd/function.h>
#include <rushlight/autograd/grad_mode.h>
#include <rushlight/ops/batch_norm.h>
#include <rushlight/ops/empty.h>
#include <rushlight/ops/stack.h>
#include <rushlight/ops/var_mean.h>
#include <rushlight/ops/zeros.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "core/visit_dtype.h"
#include "distributed/world.h"

namespace rush::distributed {
namespace {

// For each channel, over all ranks.
struct Statistics {
  Tensor count;
  Tensor mean;
  Tensor variance;
};

DimVector dims_beside_channels(const Tensor& input) {
  DimVector dims{0};
  for (int64_t dim = 2; dim < input.dim(); ++dim) dims.push_back(dim);
  return dims;
}

Tensor across(const Tensor& per_channel, const Tensor& input) {
  DimVector sizes(input.dim(), 1);
  sizes[1] = input.size(1);
  return per_channel.view(sizes);
}

// The ranks' variances are joined about the common mean, since sums of squares would cancel.
Statistics gather_statistics(const Tensor& input, const ProcessGroup& group) {
  const NoGradGuard no_grad;
  const ScalarType dtype = compute_dtype(input.dtype());
  const Tensor own = zeros({3, input.size(1)}, input.options().dtype(kDouble));
  if (input.numel() > 0) {
    const auto [variance, mean] =
        var_mean(input.to(dtype), dims_beside_channels(input), /*unbiased=*/false);
    own[0].fill_(input.numel() / input.size(1));
    own[1].copy_(mean);
    own[2].copy_(variance);
  }
  const Tensor all = empty({group.size(), 3, input.size(1)}, own.options());
  all_gather_into_tensor(all, own, {group});
  const Tensor count = all.select(1, 0).sum(0);
  const Tensor shares = all.select(1, 0) / count;
  const Tensor mean = (shares * all.select(1, 1)).sum(0);
  const Tensor variance = (shares * (all.select(1, 2) + (all.select(1, 1) - mean).square())).sum(0);
  return {count.to(dtype), mean.to(dtype), variance.to(dtype)};
}

// Those of the input, the weight and the bias. The last two are this rank's terms alone.
std::vector<Tensor> differentiate(const Tensor& gradient, const Tensor& input, const Tensor& weight,
                                  const Statistics& statistics, double eps,
                                  const ProcessGroup& group) {
  check<NotImplementedError>(
      !GradMode::is_enabled(),
      "SyncBatchNorm cannot record its backward pass. Leave out create_graph.");
  const DimVector dims = dims_beside_channels(input);
  const Tensor scale = (statistics.variance + eps).rsqrt();
  const Tensor normalized = (input - across(statistics.mean, input)).mul_(across(scale, input));
  const Tensor of_weight = (gradient * normalized).sum(dims);
  const Tensor of_bias = gradient.sum(dims, /*keepdim=*/false, scale.dtype());
  const Tensor means = stack({of_weight, of_bias}) / statistics.count;
  all_reduce(means, ReduceOp::SUM, {group});
  const Tensor of_input = normalized.mul_(across(-means[0], input))
                              .add_(gradient)
                              .sub_(across(means[1], input))
                              .mul_(across(weight.defined() ? weight * scale : scale, input));
  return {of_input, of_weight, of_bias};
}

}  // namespace

SyncBatchNormImpl::SyncBatchNormImpl(const nn::BatchNormOptions& options, OptionalGroup group)
    : options(options), group_(std::move(group)) {
  SyncBatchNormImpl::reset();
}

void SyncBatchNormImpl::reset() {
  register_affine(options.affine(), {options.num_features()});
  register_statistics(options.track_running_stats(), options.num_features());
}

Tensor SyncBatchNormImpl::forward(const Tensor& input) {
  check<ValueError>(
      input.dim() >= 2 && input.size(1) == options.num_features(),
      "SyncBatchNorm: expected {} channels in dimension 1, but the input has sizes {}",
      options.num_features(), input.sizes());
  const double eps = options.eps();
  if (!is_training()) {
    return batch_norm(input, weight, bias, running_mean, running_var,
                      /*training=*/!options.track_running_stats(), 0, eps, /*cudnn_enabled=*/false);
  }
  const ProcessGroup group = detail::own_group(group_);
  const Statistics statistics = gather_statistics(input, group);
  // Reading the count would make the host wait for a GPU.
  check<ValueError>(!input.is_cpu() || statistics.count.gt(1).all().item<bool>(),
                    "SyncBatchNorm: in training, a channel needs 2 values or more over all ranks");
  if (options.track_running_stats()) {
    track(statistics.mean, statistics.variance * statistics.count / (statistics.count - 1));
  }

  const auto backward = [=](autograd::AutogradContext* context,
                            const std::vector<Tensor>& gradients) {
    const std::vector<Tensor> saved = context->get_saved_variables();
    return differentiate(gradients[0], saved[0], saved[1], statistics, eps, group);
  };
  rush::detail::FunctionCall call{"SyncBatchNormBackward", {input, weight, bias}, backward};
  return std::move(call).run([&](autograd::AutogradContext* context) {
    context->save_for_backward({input, weight});
    const auto widened = [&](const Tensor& x) {
      return x.defined() ? x.to(statistics.mean.dtype()) : x;
    };
    return std::vector{batch_norm(input, widened(weight), widened(bias), statistics.mean,
                                  statistics.variance, /*training=*/false, 0, eps,
                                  /*cudnn_enabled=*/false)};
  })[0];
}

void SyncBatchNormImpl::track(const Tensor& mean, const Tensor& unbiased_variance) {
  const NoGradGuard no_grad;
  num_batches_tracked.add_(1);
  const std::optional<double> given = options.momentum();
  const double momentum = given ? *given : 1 / num_batches_tracked.item<double>();
  running_mean.lerp_(mean.to(running_mean.dtype()), momentum);
  running_var.lerp_(unbiased_variance.to(running_var.dtype()), momentum);
}

void SyncBatchNormImpl::pretty_print(std::ostream& stream) const {
  stream << format_message("SyncBatchNorm({}, eps={}, affine={}, track_running_stats={})",
                           options.num_features(), options.eps(), options.affine(),
                           options.track_running_stats());
}

}  // namespace rush::distributed
