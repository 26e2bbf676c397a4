#include <array>

#include "core/tensor_spec.h"
#include "core/visit_dtype.h"
#include "ops/check_like.h"
#include "ops/normalization/parameters.h"
#include "ops/normalization/row_norm_terms.h"

namespace rush::rules {
namespace {

TensorSpec gradient_of(const char* name, const TensorBase& tensor, bool is_wanted) {
  if (!is_wanted) return {};
  check(tensor.defined(), "output_mask asks for the gradient of {}, which is None", name);
  return TensorSpec::contiguous(tensor.sizes(), tensor.dtype());
}

void check_count(const char* name, const TensorBase& tensor, int64_t count, const char* what) {
  check(tensor.is_floating_point() && tensor.numel() == count,
        "{} must hold a floating-point number for each of {} {}, but is {} of sizes {}", name,
        count, what, tensor.dtype(), tensor.sizes());
}

}  // namespace

std::array<TensorSpec, 3> native_layer_norm_backward(
    const TensorBase& grad_out, const TensorBase& input, IntArrayRef normalized_shape,
    const TensorBase& mean, const TensorBase& rstd, const TensorBase& weight,
    const TensorBase& bias, std::array<bool, 3> output_mask) {
  const std::initializer_list<NormParameter> parameters = {{"weight", weight}, {"bias", bias}};
  check_norm_input(input, 0);
  check_like("grad_out", grad_out, input.sizes(), input.dtype());
  check_normalized_shape(input, normalized_shape, parameters);
  check_parameter_dtypes(input, parameters);
  const int64_t rows = checked_numel(input.sizes().slice(0, input.dim() - normalized_shape.size()));
  check_count("mean", mean, rows, "rows");
  check_count("rstd", rstd, rows, "rows");
  return {gradient_of("input", input, output_mask[0]),
          gradient_of("weight", weight, output_mask[1]), gradient_of("bias", bias, output_mask[2])};
}

std::array<TensorSpec, 2> _rms_norm_backward(const TensorBase& grad_out, const TensorBase& input,
                                             IntArrayRef normalized_shape, const TensorBase& weight,
                                             std::optional<double> /*eps*/,
                                             std::array<bool, 2> output_mask) {
  check_norm_input(input, 0);
  check_like("grad_out", grad_out, input.sizes(), input.dtype());
  check_normalized_shape(input, normalized_shape, {{"weight", weight}});
  return {gradient_of("input", input, output_mask[0]),
          gradient_of("weight", weight, output_mask[1])};
}

std::array<TensorSpec, 2> _weight_norm_interface(const TensorBase& v, const TensorBase& g,
                                                 int64_t dim) {
  check_norm_input(v, 0);
  check_count("g", g, weight_norm_slices(v, dim), "slices of v");
  return {TensorSpec::contiguous(v.sizes(), promoteTypes(v.dtype(), g.dtype())),
          TensorSpec::contiguous(g.sizes(), compute_dtype(v.dtype()))};
}

std::array<TensorSpec, 2> _weight_norm_interface_backward(const TensorBase& grad_w,
                                                          const TensorBase& saved_v,
                                                          const TensorBase& saved_g,
                                                          const TensorBase& saved_norms,
                                                          int64_t dim) {
  const TensorSpec weight = _weight_norm_interface(saved_v, saved_g, dim)[0];
  check_like("grad_w", grad_w, weight.sizes, weight.dtype);
  check_count("saved_norms", saved_norms, saved_g.numel(), "slices of v");
  return {gradient_of("v", saved_v, true), gradient_of("g", saved_g, true)};
}

}  // namespace rush::rules
