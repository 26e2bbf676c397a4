// Norms over the last dimensions.

#include <algorithm>
#include <array>

#include <rushlight/ops/native_layer_norm.h>

#include "core/check.h"
#include "core/tensor_spec.h"
#include "ops/normalization/parameters.h"

namespace rush::rules {
namespace {

void check_normalized_shape(const TensorBase& input, IntArrayRef shape,
                            std::initializer_list<NormParameter> parameters) {
  check_norm_input(input, 0);
  check(!shape.empty(), "normalized_shape must name at least one dimension, but is empty");
  const IntArrayRef sizes = input.sizes();
  check(shape.size() <= sizes.size() && sizes.slice(sizes.size() - shape.size()) == shape,
        "the input's sizes {} must end with normalized_shape {}", sizes, shape);
  for (const auto& [name, tensor] : parameters) {
    if (!tensor.defined()) continue;
    check(tensor.sizes() == shape, "{} must have the sizes of normalized_shape {}, but has {}",
          name, shape, tensor.sizes());
  }
}

}  // namespace

std::array<TensorSpec, 3> native_layer_norm(const TensorBase& input, IntArrayRef normalized_shape,
                                            const TensorBase& weight, const TensorBase& bias,
                                            double /*eps*/) {
  const std::initializer_list<NormParameter> parameters = {{"weight", weight}, {"bias", bias}};
  check_normalized_shape(input, normalized_shape, parameters);
  DimVector sizes = input.sizes();
  std::fill(sizes.end() - normalized_shape.size(), sizes.end(), 1);
  const auto statistic = TensorSpec::contiguous(sizes, check_parameter_dtypes(input, parameters));
  return {TensorSpec::contiguous(input.sizes(), input.dtype()), statistic, statistic};
}

TensorSpec rms_norm(const TensorBase& input, IntArrayRef normalized_shape, const TensorBase& weight,
                    std::optional<double> /*eps*/) {
  check_normalized_shape(input, normalized_shape, {{"weight", weight}});
  return TensorSpec::in_format(input.sizes(), input.dtype(), input.suggest_memory_format());
}

}  // namespace rush::rules

namespace rush::composite {

Tensor layer_norm(const Tensor& input, IntArrayRef normalized_shape, const Tensor& weight,
                  const Tensor& bias, double eps, bool /*cudnn_enable*/) {
  return std::get<0>(native_layer_norm(input, normalized_shape, weight, bias, eps));
}

}  // namespace rush::composite
