#include <rushlight/ops/native_group_norm.h>

#include "core/shape.h"
#include "ops/normalization/parameters.h"

namespace rush::composite {

Tensor group_norm(const Tensor& input, int64_t num_groups, const Tensor& weight, const Tensor& bias,
                  double eps, bool /*cudnn_enabled*/) {
  check_norm_input(input, 2);
  const int64_t positions = checked_numel(input.sizes().slice(2));
  return std::get<0>(native_group_norm(input, weight, bias, input.size(0), input.size(1), positions,
                                       num_groups, eps));
}

}  // namespace rush::composite
