#include <algorithm>
#include <array>

#include "core/check.h"
#include "core/tensor_spec.h"
#include "core/visit_dtype.h"
#include "ops/check_like.h"
#include "ops/normalization/parameters.h"

namespace rush::rules {

std::array<TensorSpec, 3> native_layer_norm(const TensorBase& input, IntArrayRef normalized_shape,
                                            const TensorBase& weight, const TensorBase& bias,
                                            double /*eps*/) {
  const std::initializer_list<NormParameter> parameters = {{"weight", weight}, {"bias", bias}};
  check_norm_input(input, 0);
  check_normalized_shape(input, normalized_shape, parameters);
  DimVector sizes = input.sizes();
  std::fill(sizes.end() - normalized_shape.size(), sizes.end(), 1);
  const auto statistic = TensorSpec::contiguous(sizes, check_parameter_dtypes(input, parameters));
  return {TensorSpec::contiguous(input.sizes(), input.dtype()), statistic, statistic};
}

TensorSpec rms_norm(const TensorBase& input, IntArrayRef normalized_shape, const TensorBase& weight,
                    std::optional<double> /*eps*/) {
  check_norm_input(input, 0);
  check<ValueError>(input.sizes().size() >= normalized_shape.size(),
                    "the input's sizes {} are fewer than normalized_shape {}", input.sizes(),
                    normalized_shape);
  check_normalized_shape(input, normalized_shape, {{"weight", weight}});
  return TensorSpec::in_format(input.sizes(), input.dtype(), input.suggest_memory_format());
}

std::array<TensorSpec, 3> native_group_norm(const TensorBase& input, const TensorBase& weight,
                                            const TensorBase& bias, int64_t batch, int64_t channels,
                                            int64_t positions, int64_t groups, double /*eps*/) {
  const ScalarType dtype = check_channel_parameters(input, {{"weight", weight}, {"bias", bias}});
  check((!weight.defined() || weight.dim() == 1) && (!bias.defined() || bias.dim() == 1),
        "weight and bias must be vectors");
  check_group_sizes(input, batch, channels, positions);
  check(channels > 0 && positions > 0, "only the batch may be empty, but got sizes {}",
        input.sizes());
  check_groups(input, groups);
  const auto statistic = TensorSpec::contiguous({batch, groups}, dtype);
  return {TensorSpec::in_format(input.sizes(), input.dtype(), input.suggest_memory_format()),
          statistic, statistic};
}

std::array<TensorSpec, 2> _channel_moments(const TensorBase& input) {
  check_norm_input(input, 2);
  const auto moment = TensorSpec::contiguous({input.size(1)}, compute_dtype(input.dtype()));
  return {moment, moment};
}

TensorSpec _normalize_channels(const TensorBase& input, const TensorBase& weight,
                               const TensorBase& bias, const TensorBase& mean,
                               const TensorBase& variance, double /*eps*/) {
  check_channel_parameters(input, {{"weight", weight}, {"bias", bias}});
  check_channel_parameters(input, {{"mean", mean}, {"variance", variance}});
  return TensorSpec::in_format(input.sizes(), input.dtype(), input.suggest_memory_format());
}

std::array<TensorSpec, 4> _normalize_batch(const TensorBase& input, const TensorBase& weight,
                                           const TensorBase& bias, double /*eps*/) {
  check_channel_parameters(input, {{"weight", weight}, {"bias", bias}});
  check(input.numel() > 0, "training needs an input with elements, but got sizes {}",
        input.sizes());
  const TensorSpec moment = _channel_moments(input)[0];
  return {TensorSpec::in_format(input.sizes(), input.dtype(), input.suggest_memory_format()),
          moment, moment, moment};
}

std::array<TensorSpec, 3> _channel_norm_backward(const TensorBase& grad_out,
                                                 const TensorBase& input, const TensorBase& weight,
                                                 const TensorBase& mean,
                                                 const TensorBase& inverse_deviation,
                                                 std::optional<int64_t> groups, bool measured,
                                                 bool wants_input) {
  check_channel_parameters(input, {{"weight", weight}});
  check_like("grad_out", grad_out, input.sizes(), input.dtype());
  if (groups) check_groups(input, *groups);
  check(measured || !groups, "a group norm always uses its input's own statistics");
  const int64_t count = groups ? checked_numel({input.size(0), *groups}) : input.size(1);
  for (const TensorBase* statistic : {&mean, &inverse_deviation}) {
    check(statistic->is_floating_point() && statistic->numel() == count,
          "each statistic must be {} floating-point numbers, but one is {} of sizes {}", count,
          statistic->dtype(), statistic->sizes());
  }
  const TensorSpec sums = _channel_moments(input)[0];
  return {wants_input
              ? TensorSpec::in_format(input.sizes(), input.dtype(), input.suggest_memory_format())
              : TensorSpec::contiguous({0}, input.dtype()),
          sums, sums};
}

}  // namespace rush::rules
