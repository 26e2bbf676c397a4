// The operators of exported quantized models. None reads a parameter on the host, so a graph that
// has them can be planned.

#include <limits>

#include <rushlight/ops/where.h>
#include <rushlight/ops/zeros_like.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "core/visit_dtype.h"
#include "ops/quantized/affine.h"

namespace rush::composite {
namespace {

using Parameters = std::tuple<Tensor, Tensor>;

void check_values(const Tensor& input) {
  check(compute_dtype(input.dtype()) == kFloat,
        "expected float32, float16 or bfloat16 values, but got {}", input.dtype());
}

Tensor as_float32(const Tensor& input) {
  check_values(input);
  return input.to(kFloat);
}

Tensor unclamped_levels(const Tensor& input, const Tensor& scale, const Tensor& zero_point) {
  return (as_float32(input) * per_tensor(scale, kDouble).reciprocal())
      .round_()
      .add_(per_tensor(zero_point, kFloat));
}

// The levels in a dtype that arithmetic takes.
Tensor stored_levels(const Tensor& input, ScalarType dtype) {
  check(input.dtype() == dtype, "expected levels of {}, but got {}", dtype, input.dtype());
  levels_of(dtype);
  if (dtype == kUInt16) return input.to(kInt);
  return isFloat8Type(dtype) ? input.to(kFloat) : input;
}

// The parameters broadcast, and promote as tensors do.
Tensor values_of(const Tensor& levels, const Tensor& scales, const Tensor& zero_points) {
  return (zero_points.defined() ? levels - zero_points : levels) * scales;
}

// Here the zero point is added before rounding.
Tensor quantized_rows(const Tensor& rows, const Tensor& scales, const Tensor& zero_points,
                      LevelRange range, ScalarType dtype) {
  return saturated((rows * scales.reciprocal() + zero_points).round_(), range, dtype);
}

Tensor as_groups(const Tensor& matrix, const Tensor& scales, int64_t group_size) {
  check(matrix.dim() == 2, "expected a matrix, but got sizes {}", matrix.sizes());
  check(group_size > 1, "group_size must be at least 2, but is {}", group_size);
  const int64_t columns = matrix.size(1);
  if (group_size > columns && scales.size(-1) == 1) return matrix;
  check(columns % group_size == 0, "groups of {} do not divide {} columns", group_size, columns);
  return matrix.reshape({matrix.numel() / group_size, group_size});
}

// The least and the greatest value, with 0 among them.
std::tuple<Tensor, Tensor> range_with_zero(const Tensor& input, IntArrayRef dims, bool keepdim) {
  return {input.amin(dims, keepdim).clamp_max(0), input.amax(dims, keepdim).clamp_min(0)};
}

double checked_steps(const Tensor& input, LevelRange range, ScalarType dtype) {
  check_values(input);
  levels_of(dtype);
  check(range.min <= 0 && range.max >= 0 && range.min < range.max,
        "quant_min must be below quant_max, with 0 between them, but they are {} and {}", range.min,
        range.max);
  return static_cast<double>(range.max) - static_cast<double>(range.min);
}

}  // namespace

Tensor quantized_decomposed_quantize_per_tensor(const Tensor& input, double scale,
                                                int64_t zero_point, int64_t quant_min,
                                                int64_t quant_max, ScalarType dtype) {
  check(scale != 0, "the scale must not be 0");
  return saturated((as_float32(input) * (1 / scale)).round_().add_(zero_point),
                   {quant_min, quant_max}, dtype);
}

Tensor quantized_decomposed_quantize_per_tensor(const Tensor& input, const Tensor& scale,
                                                const Tensor& zero_point, int64_t quant_min,
                                                int64_t quant_max, ScalarType dtype) {
  return saturated(unclamped_levels(input, scale, zero_point), {quant_min, quant_max}, dtype);
}

Tensor quantized_decomposed_quantize_per_tensor(const Tensor& input, const Tensor& scale,
                                                const Tensor& zero_point, const Tensor& quant_min,
                                                const Tensor& quant_max, ScalarType dtype) {
  const Tensor levels = unclamped_levels(input, scale, zero_point)
                            .clamp(per_tensor(quant_min, kFloat), per_tensor(quant_max, kFloat));
  return saturated(levels, levels_of(dtype), dtype);
}

Tensor quantized_decomposed_dequantize_per_tensor(const Tensor& input, double scale,
                                                  int64_t zero_point, int64_t /*quant_min*/,
                                                  int64_t /*quant_max*/, ScalarType dtype,
                                                  std::optional<ScalarType> out_dtype) {
  return (stored_levels(input, dtype).to(out_dtype.value_or(kFloat)) - zero_point) * scale;
}

Tensor quantized_decomposed_dequantize_per_tensor(const Tensor& input, const Tensor& scale,
                                                  const Tensor& zero_point, int64_t /*quant_min*/,
                                                  int64_t /*quant_max*/, ScalarType dtype,
                                                  std::optional<ScalarType> out_dtype) {
  const ScalarType result = out_dtype.value_or(kFloat);
  const ScalarType wide = compute_dtype(result);
  return values_of(stored_levels(input, dtype).to(wide), per_tensor(scale, wide),
                   per_tensor(zero_point, wide))
      .to(result);
}

Tensor quantized_decomposed_dequantize_per_tensor(const Tensor& input, const Tensor& scale,
                                                  const Tensor& zero_point,
                                                  const Tensor& /*quant_min*/,
                                                  const Tensor& /*quant_max*/, ScalarType dtype,
                                                  std::optional<ScalarType> out_dtype) {
  return quantized_decomposed_dequantize_per_tensor(input, scale, zero_point, 0, 0, dtype,
                                                    out_dtype);
}

Tensor quantized_decomposed_quantize_per_channel(const Tensor& input, const Tensor& scales,
                                                 const Tensor& zero_points, int64_t axis,
                                                 int64_t quant_min, int64_t quant_max,
                                                 ScalarType dtype) {
  const Tensor scaled = as_float32(input) * per_channel(scales, input, axis).reciprocal();
  return saturated(scaled.round_() + per_channel(zero_points, input, axis), {quant_min, quant_max},
                   dtype);
}

Tensor quantized_decomposed_dequantize_per_channel(const Tensor& input, const Tensor& scales,
                                                   const Tensor& zero_points, int64_t axis,
                                                   int64_t /*quant_min*/, int64_t /*quant_max*/,
                                                   ScalarType dtype,
                                                   std::optional<ScalarType> out_dtype) {
  return values_of(stored_levels(input, dtype), per_channel(scales, input, axis),
                   zero_points.defined() ? per_channel(zero_points, input, axis) : Tensor())
      .to(out_dtype.value_or(kFloat));
}

Tensor quantized_decomposed_quantize_per_token(const Tensor& input, const Tensor& scales,
                                               const Tensor& zero_points, int64_t quant_min,
                                               int64_t quant_max, ScalarType dtype) {
  check(scales.numel() == zero_points.numel() && scales.numel() * input.size(-1) == input.numel(),
        "expected a scale and a zero point for each token of {}, but got sizes {} and {}",
        input.sizes(), scales.sizes(), zero_points.sizes());
  return quantized_rows(input, scales, zero_points, {quant_min, quant_max}, dtype);
}

Tensor quantized_decomposed_dequantize_per_token(const Tensor& input, const Tensor& scales,
                                                 const Tensor& zero_points, int64_t /*quant_min*/,
                                                 int64_t /*quant_max*/, ScalarType /*dtype*/,
                                                 ScalarType output_dtype) {
  return values_of(stored_levels(input, input.dtype()), scales, zero_points).to(output_dtype);
}

Tensor quantized_decomposed_quantize_per_channel_group(const Tensor& input, const Tensor& scales,
                                                       const Tensor& zero_points, int64_t quant_min,
                                                       int64_t quant_max, ScalarType dtype,
                                                       int64_t group_size) {
  return quantized_rows(as_groups(input, scales, group_size), scales.flatten().unsqueeze(1),
                        zero_points.flatten().unsqueeze(1), {quant_min, quant_max}, dtype)
      .reshape_as(input);
}

Tensor quantized_decomposed_dequantize_per_channel_group(
    const Tensor& input, const Tensor& scales, const Tensor& zero_points, int64_t /*quant_min*/,
    int64_t /*quant_max*/, ScalarType /*dtype*/, int64_t group_size, ScalarType output_dtype) {
  return values_of(as_groups(stored_levels(input, input.dtype()), scales, group_size),
                   scales.flatten().unsqueeze(1),
                   zero_points.defined() ? zero_points.flatten().unsqueeze(1) : Tensor())
      .reshape_as(input)
      .to(output_dtype);
}

Parameters quantized_decomposed_choose_qparams(const Tensor& input, int64_t quant_min,
                                               int64_t quant_max, double eps, ScalarType dtype) {
  const double steps = checked_steps(input, {quant_min, quant_max}, dtype);
  const auto [least, greatest] = range_with_zero(input, {}, false);
  const Tensor scale = ((greatest - least) / steps).to(kFloat).clamp_min(eps).view({1});
  const Tensor zero_point = quant_min - (least / scale).round().to(kLong);
  return {scale.to(kDouble), zero_point.clamp(quant_min, quant_max)};
}

Parameters quantized_decomposed_choose_qparams_symmetric(const Tensor& input, int64_t quant_min,
                                                         int64_t quant_max, double eps,
                                                         ScalarType dtype) {
  const double steps = checked_steps(input, {quant_min, quant_max}, dtype);
  const Tensor scale = (input.abs().amax() / (steps / 2)).to(kFloat).clamp_min(eps).view({1});
  return {scale.to(kDouble), input.new_full({1}, dtype == kByte ? 128 : 0, kLong)};
}

Parameters quantized_decomposed_choose_qparams_per_token(const Tensor& input, ScalarType dtype) {
  constexpr double kLeastMagnitude = 1e-5;
  check(dtype == kChar, "tokens are quantized to int8, but got {}", dtype);
  const Tensor magnitudes = input.abs().amax({-1}, true);
  const Tensor scales =
      magnitudes.to(input.dtype() == kHalf ? kFloat : input.dtype()).clamp_min(kLeastMagnitude) /
      levels_of(kChar).max;
  return {scales, zeros_like(scales)};
}

// PyTorch chooses for int8, whatever the dtype.
Parameters quantized_decomposed_choose_qparams_per_token_asymmetric(const Tensor& input,
                                                                    ScalarType /*dtype*/) {
  const LevelRange range = levels_of(kChar);
  const auto [least, greatest] = range_with_zero(input, {-1}, true);
  const Tensor scales = ((greatest - least) / (range.max - range.min))
                            .clamp_min(std::numeric_limits<float>::epsilon());
  const Tensor below = least / scales;
  const Tensor above = greatest / scales;
  // Either end gives the zero point. The one nearer to 0 does so with less rounding error.
  const Tensor zero_points =
      where((range.min + below) + (range.max + above) > 0, range.min - below, range.max - above);
  return {scales.to(kDouble), zero_points.clamp(range.min, range.max).round().to(kLong)};
}

Parameters quantized_decomposed__choose_qparams_per_token_asymmetric_impl(const Tensor& input,
                                                                          ScalarType dtype) {
  return quantized_decomposed_choose_qparams_per_token_asymmetric(input, dtype);
}

Tensor quantized_decomposed_convert_element_type(const Tensor& input, ScalarType dtype) {
  return input.to(dtype);
}

}  // namespace rush::composite
