// Norms that keep running statistics.

#include <rushlight/autograd/grad_mode.h>
#include <rushlight/ops/empty.h>
#include <rushlight/ops/group_norm.h>
#include <rushlight/ops/native_batch_norm.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "internal_ops/_channel_moments.h"
#include "internal_ops/_normalize_batch.h"
#include "internal_ops/_normalize_channels.h"
#include "ops/is_recorded.h"
#include "ops/normalization/parameters.h"

namespace rush::composite {
namespace {

using ThreeTensors = std::tuple<Tensor, Tensor, Tensor>;
using FourTensors = std::tuple<Tensor, Tensor, Tensor, Tensor>;

struct RunningStatistics {
  const Tensor& mean;
  const Tensor& variance;
  double momentum;

  // Returns the dtype of the parameters.
  ScalarType check_with(const Tensor& input, const Tensor& weight, const Tensor& bias,
                        bool required) const {
    check<ValueError>(mean.defined() == variance.defined(),
                      "running_mean and running_var must both be given, or both be None");
    check(mean.defined() || !required,
          "running_mean and running_var are needed, unless the input's own statistics are used");
    check(!mean.defined() || (mean.dim() == 1 && variance.dim() == 1),
          "running_mean and running_var must be vectors");
    return check_channel_parameters(
        input,
        {{"weight", weight}, {"bias", bias}, {"running_mean", mean}, {"running_var", variance}});
  }

  // The new moments are those of `count` elements each.
  void update(const Tensor& new_mean, const Tensor& biased_variance, int64_t count) const {
    if (!mean.defined()) return;
    const NoGradGuard no_gradients;
    move_towards(mean, new_mean);
    move_towards(variance, biased_variance * (static_cast<double>(count) / (count - 1.0)));
  }

  // A backward pass gets copies, since a step of training may update these before it runs.
  Tensor normalize(const Tensor& input, const Tensor& weight, const Tensor& bias,
                   double eps) const {
    const auto is_tracked = [](const Tensor& x) { return x.defined() && is_recorded(x); };
    if (is_tracked(input) || is_tracked(weight) || is_tracked(bias))
      return _normalize_channels(input, weight, bias, mean.clone(), variance.clone(), eps);
    return _normalize_channels(input, weight, bias, mean, variance, eps);
  }

  void move_towards(const Tensor& running, const Tensor& value) const {
    const Tensor kept = running.to(value.dtype()) * (1 - momentum);
    running.copy_(kept.add(value.view(running.sizes()), momentum));
  }
};

// The reserve is working memory that only cuDNN fills.
FourTensors with_reserve(const ThreeTensors& results) {
  const auto& [result, mean, inverse_deviation] = results;
  return {result, mean, inverse_deviation, empty({0}, result.options().dtype(kByte))};
}

}  // namespace

ThreeTensors native_batch_norm(const Tensor& input, const Tensor& weight, const Tensor& bias,
                               const Tensor& running_mean, const Tensor& running_var, bool training,
                               double momentum, double eps) {
  const RunningStatistics running{running_mean, running_var, momentum};
  const ScalarType dtype = running.check_with(input, weight, bias, !training);
  if (!training) {
    const TensorOptions options = input.options().dtype(dtype);
    return {running.normalize(input, weight, bias, eps), empty({0}, options), empty({0}, options)};
  }
  const auto [result, mean, variance, inverse_deviation] =
      _normalize_batch(input, weight, bias, eps);
  running.update(mean, variance, input.numel() / input.size(1));
  return {result, mean.detach().to(dtype), inverse_deviation.detach().to(dtype)};
}

Tensor batch_norm(const Tensor& input, const Tensor& weight, const Tensor& bias,
                  const Tensor& running_mean, const Tensor& running_var, bool training,
                  double momentum, double eps, bool /*cudnn_enabled*/) {
  if (input.numel() == 0) return input.clone();
  check(training || (running_mean.defined() && running_var.defined()),
        "running_mean and running_var are needed, unless training is true");
  if (training) {
    return std::get<0>(rush::native_batch_norm(input, weight, bias, running_mean, running_var, true,
                                               momentum, eps));
  }
  const RunningStatistics running{running_mean, running_var, momentum};
  running.check_with(input, weight, bias, true);
  return running.normalize(input, weight, bias, eps);
}

ThreeTensors _native_batch_norm_legit(const Tensor& input, const Tensor& weight, const Tensor& bias,
                                      bool training, double momentum, double eps) {
  return rush::native_batch_norm(input, weight, bias, {}, {}, training, momentum, eps);
}

ThreeTensors _native_batch_norm_legit_no_training(const Tensor& input, const Tensor& weight,
                                                  const Tensor& bias, const Tensor& running_mean,
                                                  const Tensor& running_var, double momentum,
                                                  double eps) {
  return rush::native_batch_norm(input, weight, bias, running_mean, running_var, false, momentum,
                                 eps);
}

std::tuple<Tensor, Tensor, Tensor, Tensor, Tensor> _native_batch_norm_legit_functional(
    const Tensor& input, const Tensor& weight, const Tensor& bias, const Tensor& running_mean,
    const Tensor& running_var, bool training, double momentum, double eps) {
  const Tensor new_mean = running_mean.clone();
  const Tensor new_variance = running_var.clone();
  const auto [result, mean, inverse_deviation] =
      rush::native_batch_norm(input, weight, bias, new_mean, new_variance, training, momentum, eps);
  return {result, mean, inverse_deviation, new_mean, new_variance};
}

ThreeTensors _native_batch_norm_legit(const Tensor& input, const Tensor& weight, const Tensor& bias,
                                      const Tensor& running_mean, const Tensor& running_var,
                                      bool training, double momentum, double eps) {
  return rush::native_batch_norm(input, weight, bias, running_mean, running_var, training, momentum,
                                 eps);
}

FourTensors _batch_norm_with_update(const Tensor& input, const Tensor& weight, const Tensor& bias,
                                    const Tensor& running_mean, const Tensor& running_var,
                                    double momentum, double eps) {
  return with_reserve(
      rush::native_batch_norm(input, weight, bias, running_mean, running_var, true, momentum, eps));
}

FourTensors _batch_norm_no_update(const Tensor& input, const Tensor& weight, const Tensor& bias,
                                  const Tensor& running_mean, const Tensor& running_var,
                                  double momentum, double eps) {
  return with_reserve(rush::native_batch_norm(input, weight, bias, running_mean, running_var, false,
                                              momentum, eps));
}

std::tuple<Tensor, Tensor, Tensor, Tensor, Tensor, Tensor> _batch_norm_with_update_functional(
    const Tensor& input, const Tensor& weight, const Tensor& bias, const Tensor& running_mean,
    const Tensor& running_var, double momentum, double eps) {
  const Tensor new_mean = running_mean.clone();
  const Tensor new_variance = running_var.clone();
  return std::tuple_cat(composite::_batch_norm_with_update(input, weight, bias, new_mean,
                                                           new_variance, momentum, eps),
                        std::tuple(new_mean, new_variance));
}

Tensor instance_norm(const Tensor& input, const Tensor& weight, const Tensor& bias,
                     const Tensor& running_mean, const Tensor& running_var, bool use_input_stats,
                     double momentum, double eps, bool /*cudnn_enabled*/) {
  const RunningStatistics running{running_mean, running_var, momentum};
  running.check_with(input, weight, bias, !use_input_stats);
  if (!use_input_stats) return running.normalize(input.contiguous(), weight, bias, eps);
  if (input.numel() == 0) return input.clone();
  const int64_t batch = input.size(0);
  const int64_t channels = input.size(1);
  if (running_mean.defined()) {
    const auto [mean, variance] = _channel_moments(input.reshape({1, batch * channels, -1}));
    running.update(mean.view({batch, channels}).mean({0}),
                   variance.view({batch, channels}).mean({0}), input.numel() / (batch * channels));
  }
  // Unlike that of the other norms, the result is always contiguous in PyTorch.
  return group_norm(input.contiguous(), channels, weight, bias, eps);
}

}  // namespace rush::composite
