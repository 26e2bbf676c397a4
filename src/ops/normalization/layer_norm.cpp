// Norms over the last dimensions.

#include <rushlight/ops/native_layer_norm.h>
#include <rushlight/tensor_operators.h>

#include "core/shape.h"
#include "core/visit_dtype.h"
#include "ops/normalization/parameters.h"
#include "ops/normalization/row_norm_terms.h"

namespace rush::composite {

Tensor layer_norm(const Tensor& input, IntArrayRef normalized_shape, const Tensor& weight,
                  const Tensor& bias, double eps, bool /*cudnn_enable*/) {
  return std::get<0>(native_layer_norm(input, normalized_shape, weight, bias, eps));
}

std::tuple<Tensor, Tensor> _fused_rms_norm(const Tensor& input, IntArrayRef normalized_shape,
                                           const Tensor& weight, std::optional<double> eps) {
  if (!input.is_complex()) check_norm_input(input, 0);
  check_normalized_shape(input, normalized_shape, {{"weight", weight}});
  const Tensor wide = input.to(compute_dtype(input.dtype()));
  DimVector dims;
  for (int64_t dim = -static_cast<int64_t>(normalized_shape.size()); dim < 0; ++dim)
    dims.push_back(dim);
  const Tensor scale = ((wide * wide).mean(dims, true) + rms_epsilon(wide.dtype(), eps)).rsqrt();
  const Tensor result = weight.defined() ? wide * scale * weight : wide * scale;
  return {result.to(input.dtype()).contiguous(input.suggest_memory_format()), scale.contiguous()};
}

// Only for complex numbers.
Tensor rms_norm(const Tensor& input, IntArrayRef normalized_shape, const Tensor& weight,
                std::optional<double> eps) {
  return std::get<0>(composite::_fused_rms_norm(input, normalized_shape, weight, eps));
}

}  // namespace rush::composite
