// Layer norm and RMS norm. The gradients of their parameters are reductions over the columns.

#include <array>
#include <optional>

#include "backends/cuda/normalization/line_passes.h"
#include "backends/cuda/normalization/row_passes.h"
#include "backends/cuda/primitives/staging.h"
#include "backends/cuda/runtime/scratch.h"
#include "core/visit_dtype.h"
#include "dispatch/kernel_freedoms.h"
#include "kernels/_rms_norm_backward.h"
#include "kernels/native_layer_norm.h"
#include "kernels/native_layer_norm_backward.h"
#include "kernels/rms_norm.h"
#include "ops/normalization/row_norm_terms.h"

namespace rush::cuda_backend {
namespace {

RowShape rows_of(const TensorBase& input, IntArrayRef normalized_shape) {
  return {checked_numel(input.sizes().slice(0, input.dim() - normalized_shape.size())),
          checked_numel(normalized_shape)};
}

// With no `mean` and `inverse_deviation` to fill, this is an RMS norm.
void layer_norm(const TensorBase& input, IntArrayRef normalized_shape, const TensorBase& weight,
                const TensorBase& bias, double eps, const TensorBase& result,
                const TensorBase& mean, const TensorBase& inverse_deviation) {
  const StagedInput x(input), biases(bias);
  const auto weights = StagedInput::computed_in(weight, compute_dtype(input.dtype()));
  const StagedOutput y(result, result.dtype());
  normalize_rows(rows_of(input, normalized_shape),
                 {.is_centred = mean.defined(),
                  .eps = eps,
                  .input = x.elements(),
                  .weight = weights.elements(),
                  .bias = biases.elements(),
                  .result = y.elements(),
                  .means = elements_of(mean),
                  .inverse_deviations = elements_of(inverse_deviation)});
  y.commit();
}

void rms_norm(const TensorBase& input, IntArrayRef normalized_shape, const TensorBase& weight,
              std::optional<double> eps, const TensorBase& result) {
  layer_norm(input, normalized_shape, weight, {}, rms_epsilon(input.dtype(), eps), result, {}, {});
}

// `call` comes with its statistics and the input's gradient.
void differentiate(RowNormBackward call, const RowShape& rows, const TensorBase& grad,
                   const TensorBase& input, const TensorBase& weight, const GradientSums& sums) {
  if (rows.width == 0) return;
  const StagedInput g(grad), x(input);
  const auto weights = StagedInput::computed_in(weight, kFloat);
  call.grad = g.elements();
  call.input = x.elements();
  call.weight = weights.elements();
  if (call.of_input.data != nullptr || !call.is_centred) differentiate_rows(rows, call);
  if (sums.gradients.data == nullptr && sums.products.data == nullptr) return;
  sum_gradients({{rows.count, rows.width}, {rows.width, 1}, DimSet::exactly(0, 2)},
                {.grad = call.grad,
                 .input = call.input,
                 .statistics = {call.means, call.inverse_deviations, SpreadKind::InverseDeviation},
                 .sums = sums,
                 .by_position = true});
}

void layer_norm_backward(const TensorBase& grad, const TensorBase& input, IntArrayRef shape,
                         const TensorBase& mean, const TensorBase& rstd, const TensorBase& weight,
                         const TensorBase& /*bias*/, std::array<bool, 3> /*wanted*/,
                         const TensorBase& of_input, const TensorBase& of_weight,
                         const TensorBase& of_bias) {
  const auto means = StagedInput::computed_in(mean, kFloat);
  const auto inverses = StagedInput::computed_in(rstd, kFloat);
  differentiate({.is_centred = true,
                 .means = means.elements(),
                 .inverse_deviations = inverses.elements(),
                 .of_input = elements_of(of_input)},
                rows_of(input, shape), grad, input, weight,
                {elements_of(of_bias), elements_of(of_weight)});
}

void rms_norm_backward(const TensorBase& grad, const TensorBase& input, IntArrayRef shape,
                       const TensorBase& weight, std::optional<double> eps,
                       std::array<bool, 2> /*wanted*/, const TensorBase& of_input,
                       const TensorBase& of_weight) {
  const RowShape rows = rows_of(input, shape);
  const Scratch inverses(rows.count * sizeof(float));
  differentiate({.is_centred = false,
                 .eps = rms_epsilon(input.dtype(), eps),
                 .inverse_deviations = {inverses.data(), kFloat},
                 .of_input = elements_of(of_input)},
                rows, grad, input, weight, {{}, elements_of(of_weight)});
}

template <class... Others>
bool is_narrow(const TensorBase& grad, Others...) {
  return grad.dtype() != kDouble;
}

}  // namespace

void register_row_norm_kernels() {
  kernels::native_layer_norm.set(kCUDA, layer_norm);
  kernels::rms_norm.set(kCUDA, rms_norm);
  kernels::native_layer_norm_backward.set(kCUDA, layer_norm_backward, is_narrow);
  kernels::_rms_norm_backward.set(kCUDA, rms_norm_backward, is_narrow);
  declare_freedoms(kernels::native_layer_norm, kCUDA, {.may_overwrite = "input"});
  declare_freedoms(kernels::rms_norm, kCUDA, {.may_overwrite = "input"});
}

}  // namespace rush::cuda_backend
