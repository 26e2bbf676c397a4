// Quantized tensors from floats or levels, and back.

#include <algorithm>
#include <cmath>

#include <rushlight/ops/_assert_async.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "ops/quantized/affine.h"
#include "ops/quantized/quantized_tensor.h"

namespace rush::composite {
namespace {

// In PyTorch a quantized tensor, and what is made of it, is contiguous or channels-last.
Tensor in_usual_format(const Tensor& tensor) {
  return tensor.contiguous(tensor.suggest_memory_format());
}

Tensor checked_values(const Tensor& self) {
  check(self.dtype() == kFloat, "only float32 can be quantized, but got {}. Convert it first",
        self.dtype());
  return in_usual_format(self);
}

// In a dtype in which adding the zero point is exact.
Tensor widened(const Tensor& rounded, ScalarType levels) {
  return levels == kInt ? rounded.to(kDouble) : rounded;
}

// Integer zero points come with float64 scales, and floating ones make both float32.
Quantization by_channel(const Tensor& self, const Tensor& scales, const Tensor& zero_points,
                        int64_t axis) {
  check(scales.dim() == 1 && zero_points.dim() == 1 && scales.is_floating_point(),
        "scales must be floating-point, and both they and the zero points 1-d, but got {} of sizes "
        "{}, and sizes {}",
        scales.dtype(), scales.sizes(), zero_points.sizes());
  check(axis >= 0 && axis < self.dim(), "axis {} is out of range for sizes {}", axis, self.sizes());
  const bool is_real = zero_points.is_floating_point();
  const auto own_copy = [&](const Tensor& parameter, ScalarType dtype) {
    return per_channel(parameter, self, axis).flatten().to(dtype, false, true);
  };
  return {.axis = axis,
          .scales = own_copy(scales, is_real ? kFloat : kDouble),
          .zero_points = own_copy(zero_points, is_real ? kFloat : kLong)};
}

const Quantization& parameters_of(const Tensor& self, bool per_channel) {
  const Quantization& quantization = quantization_of(self);
  check(quantization.axis.has_value() == per_channel, "the tensor is quantized per {}",
        per_channel ? "tensor: use q_scale and q_zero_point" : "channel: use q_per_channel_*");
  return quantization;
}

// Spreads the values of `self`, and 0, over `range`.
Quantization fitted(const Tensor& self, LevelRange range, bool reduce_range) {
  // A smaller scale would be subnormal in float16.
  constexpr double kLeastScale = 6.1e-5F;
  constexpr double kScaleForZeros = 0.1;
  const auto low = static_cast<double>(reduce_range ? range.min >> 1 : range.min);
  const auto high = static_cast<double>(reduce_range ? range.max >> 1 : range.max);
  const double least = std::min(self.min().item<double>(), 0.0);
  const double greatest = std::max(self.max().item<double>(), 0.0);
  check(std::isfinite(greatest - least), "cannot choose a scale for values that are not finite");
  double scale = (greatest - least) / (high - low);
  if (std::isinf(1 / static_cast<float>(scale))) scale = kScaleForZeros;
  const double below = least / scale;
  const double above = greatest / scale;
  // Either end gives the zero point, apart from rounding.
  const double zero_point = std::abs(low) + below < high - above ? low - below : high - above;
  return {std::max(scale, kLeastScale),
          static_cast<int64_t>(std::nearbyint(std::clamp(zero_point, low, high)))};
}

}  // namespace

Tensor quantize_per_tensor(const Tensor& self, double scale, int64_t zero_point, ScalarType dtype) {
  const ScalarType stored = level_dtype(dtype);
  const LevelRange range = levels_of(stored);
  check(zero_point >= range.min && zero_point <= range.max, "the zero point {} does not fit {}",
        zero_point, dtype);
  const Tensor rounded = (checked_values(self) * (1 / static_cast<float>(scale))).round_();
  return make_quantized(saturated(widened(rounded, stored).add_(zero_point), range, stored),
                        {scale, zero_point});
}

Tensor quantize_per_tensor(const Tensor& self, const Tensor& scale, const Tensor& zero_point,
                           ScalarType dtype) {
  return quantize_per_tensor(self, scale.item<double>(), zero_point.item<int64_t>(), dtype);
}

std::vector<Tensor> quantize_per_tensor(TensorList tensors, const Tensor& scales,
                                        const Tensor& zero_points, ScalarType dtype) {
  std::vector<Tensor> quantized;
  for (int64_t i = 0; i < std::ssize(tensors); ++i) {
    quantized.push_back(quantize_per_tensor(tensors[i], scales[i], zero_points[i], dtype));
  }
  return quantized;
}

Tensor quantize_per_tensor_dynamic(const Tensor& self, ScalarType dtype, bool reduce_range) {
  check(dtype == kQUInt8 || dtype == kQInt8 || dtype == kHalf,
        "expected quint8, qint8 or float16, but got {}", dtype);
  if (dtype == kHalf) return self.contiguous().to(kHalf);
  const Quantization chosen = fitted(self, levels_of(level_dtype(dtype)), reduce_range);
  return quantize_per_tensor(self.contiguous(), chosen.scale, chosen.zero_point, dtype);
}

std::tuple<double, int64_t> _choose_qparams_per_tensor(const Tensor& self, bool reduce_range) {
  const Quantization chosen = fitted(self, levels_of(kByte), reduce_range);
  return {chosen.scale, chosen.zero_point};
}

Tensor quantize_per_channel(const Tensor& self, const Tensor& scales, const Tensor& zero_points,
                            int64_t axis, ScalarType dtype) {
  const ScalarType stored = level_dtype(dtype);
  const LevelRange range = levels_of(stored);
  const Quantization channels = by_channel(self, scales, zero_points, axis);
  const Tensor offsets = per_channel(channels.zero_points, self, axis);
  const Tensor scaled =
      checked_values(self) * per_channel(channels.scales, self, axis).to(kFloat).reciprocal();
  if (offsets.is_floating_point()) {
    return make_quantized(saturated(scaled.add_(offsets).round_(), range, stored), channels);
  }
  _assert_async(((offsets >= range.min) & (offsets <= range.max)).all(),
                format_message("a zero point does not fit {}", dtype));
  return make_quantized(saturated(widened(scaled.round_(), stored).add_(offsets), range, stored),
                        channels);
}

Tensor _make_per_tensor_quantized_tensor(const Tensor& self, double scale, int64_t zero_point) {
  return make_quantized(self.clone(self.suggest_memory_format()), {scale, zero_point});
}

Tensor _make_per_channel_quantized_tensor(const Tensor& self, const Tensor& scale,
                                          const Tensor& zero_point, int64_t axis) {
  return make_quantized(self.clone(MemoryFormat::Contiguous),
                        by_channel(self, scale, zero_point, axis));
}

Tensor dequantize(const Tensor& self) {
  if (!self.is_quantized()) return self.to(kFloat);
  const auto& [scale, zero_point, axis, scales, zero_points] = quantization_of(self);
  const Tensor stored = in_usual_format(level_view(self));
  const Tensor levels = stored.to(stored.dtype() == kInt ? kDouble : kFloat);
  if (!axis) return levels.sub_(zero_point).to(kFloat).mul_(scale);
  return levels.sub_(per_channel(zero_points, self, *axis))
      .mul_(per_channel(scales, self, *axis))
      .to(kFloat);
}

std::vector<Tensor> dequantize(TensorList tensors) {
  std::vector<Tensor> values;
  for (const Tensor& tensor : tensors) values.push_back(dequantize(tensor));
  return values;
}

Tensor int_repr(const Tensor& self) { return level_view(self).clone(self.suggest_memory_format()); }

double q_scale(const Tensor& self) { return parameters_of(self, false).scale; }

int64_t q_zero_point(const Tensor& self) { return parameters_of(self, false).zero_point; }

// Copies, so that no caller can change the parameters under the tensor.
Tensor q_per_channel_scales(const Tensor& self) { return parameters_of(self, true).scales.clone(); }

Tensor q_per_channel_zero_points(const Tensor& self) {
  return parameters_of(self, true).zero_points.clone();
}

int64_t q_per_channel_axis(const Tensor& self) { return *parameters_of(self, true).axis; }

}  // namespace rush::composite
