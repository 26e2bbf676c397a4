#include <array>

#include <rushlight/ops/native_group_norm.h>

#include "core/check.h"
#include "core/tensor_spec.h"
#include "ops/normalization/parameters.h"

namespace rush::rules {

std::array<TensorSpec, 3> native_group_norm(const TensorBase& input, const TensorBase& weight,
                                            const TensorBase& bias, int64_t batch, int64_t channels,
                                            int64_t positions, int64_t groups, double /*eps*/) {
  const ScalarType dtype = check_channel_parameters(input, {{"weight", weight}, {"bias", bias}});
  check(batch == input.size(0) && channels == input.size(1) &&
            positions == checked_numel(input.sizes().slice(2)),
        "N = {}, C = {} and HxW = {} do not describe an input of sizes {}", batch, channels,
        positions, input.sizes());
  check(channels > 0 && positions > 0, "only the batch may be empty, but got sizes {}",
        input.sizes());
  check(groups > 0 && channels % groups == 0,
        "the number of groups must be a positive divisor of the input's {} channels, but is {}",
        channels, groups);
  const auto statistic = TensorSpec::contiguous({batch, groups}, dtype);
  return {TensorSpec::in_format(input.sizes(), input.dtype(), input.suggest_memory_format()),
          statistic, statistic};
}

}  // namespace rush::rules

namespace rush::composite {

Tensor group_norm(const Tensor& input, int64_t num_groups, const Tensor& weight, const Tensor& bias,
                  double eps, bool /*cudnn_enabled*/) {
  check_norm_input(input, 2);
  const int64_t positions = checked_numel(input.sizes().slice(2));
  return std::get<0>(native_group_norm(input, weight, bias, input.size(0), input.size(1), positions,
                                       num_groups, eps));
}

}  // namespace rush::composite
