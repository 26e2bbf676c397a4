#include <rushlight/ops/_assert_async.h>
#include <rushlight/ops/where.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "core/visit_dtype.h"
#include "ops/is_recorded.h"
#include "ops/quantized/affine.h"

namespace rush::composite {
namespace {

// The parameters broadcast to `self`.
class FakeQuantizer {
 public:
  FakeQuantizer(const Tensor& self, const Tensor& scale, const Tensor& zero_point, LevelRange range)
      : self_(self),
        scale_(scale.detach().to(kFloat)),
        zero_point_(zero_point.detach()),
        range_(range) {
    check(self.is_floating_point(), "expected a floating-point tensor, but got {}", self.dtype());
    check(range.min <= range.max, "quant_min is {}, which is above quant_max, {}", range.min,
          range.max);
    const Tensor scaled = self.detach().to(compute_dtype(self.dtype())) * scale_.reciprocal();
    levels_ = zero_point.is_floating_point() ? (scaled + zero_point_).round()
                                             : scaled.round() + zero_point_;
  }

  Tensor values() const {
    Tensor rounded =
        ((levels_.clamp(range_.min, range_.max) - zero_point_) * scale_).to(self_.dtype());
    if (!is_recorded(self_)) return rounded;
    // These zeros pass the gradient straight through, wherever nothing was clamped.
    return rounded - where(mask(), self_.detach() - self_, 0);
  }
  Tensor mask() const { return (levels_ >= range_.min) & (levels_ <= range_.max); }
  std::tuple<Tensor, Tensor> values_and_mask() const { return {values(), mask()}; }

 private:
  Tensor self_;
  Tensor scale_;
  Tensor zero_point_;
  LevelRange range_;
  Tensor levels_;
};

FakeQuantizer with_numbers(const Tensor& self, double scale, int64_t zero_point, LevelRange range) {
  check(zero_point >= range.min && zero_point <= range.max,
        "zero_point must be from {} to {}, but is {}", range.min, range.max, zero_point);
  return {self, self.new_full({}, scale, kFloat), self.new_full({}, zero_point, kLong), range};
}

FakeQuantizer with_tensors(const Tensor& self, const Tensor& scale, const Tensor& zero_point,
                           LevelRange range) {
  return {self, per_tensor(scale, kFloat), per_tensor(zero_point, kLong), range};
}

FakeQuantizer with_channels(const Tensor& self, const Tensor& scale, const Tensor& zero_point,
                            int64_t axis, LevelRange range) {
  if (!zero_point.is_floating_point()) {
    _assert_async(((zero_point >= range.min) & (zero_point <= range.max)).all(),
                  "each zero point must be from quant_min to quant_max");
  }
  return {self, per_channel(scale, self, axis), per_channel(zero_point, self, axis), range};
}

}  // namespace

Tensor fake_quantize_per_tensor_affine(const Tensor& self, double scale, int64_t zero_point,
                                       int64_t quant_min, int64_t quant_max) {
  return with_numbers(self, scale, zero_point, {quant_min, quant_max}).values();
}

Tensor fake_quantize_per_tensor_affine(const Tensor& self, const Tensor& scale,
                                       const Tensor& zero_point, int64_t quant_min,
                                       int64_t quant_max) {
  return with_tensors(self, scale, zero_point, {quant_min, quant_max}).values();
}

std::tuple<Tensor, Tensor> fake_quantize_per_tensor_affine_cachemask(
    const Tensor& self, double scale, int64_t zero_point, int64_t quant_min, int64_t quant_max) {
  return with_numbers(self, scale, zero_point, {quant_min, quant_max}).values_and_mask();
}

std::tuple<Tensor, Tensor> _fake_quantize_per_tensor_affine_cachemask_tensor_qparams(
    const Tensor& self, const Tensor& scale, const Tensor& zero_point,
    const Tensor& fake_quant_enabled, int64_t quant_min, int64_t quant_max) {
  const FakeQuantizer quantizer = with_tensors(self, scale, zero_point, {quant_min, quant_max});
  const Tensor is_on = per_tensor(fake_quant_enabled, kBool);
  return {where(is_on, quantizer.values(), self), quantizer.mask() | ~is_on};
}

Tensor fake_quantize_per_channel_affine(const Tensor& self, const Tensor& scale,
                                        const Tensor& zero_point, int64_t axis, int64_t quant_min,
                                        int64_t quant_max) {
  return with_channels(self, scale, zero_point, axis, {quant_min, quant_max}).values();
}

std::tuple<Tensor, Tensor> fake_quantize_per_channel_affine_cachemask(
    const Tensor& self, const Tensor& scale, const Tensor& zero_point, int64_t axis,
    int64_t quant_min, int64_t quant_max) {
  return with_channels(self, scale, zero_point, axis, {quant_min, quant_max}).values_and_mask();
}

Tensor quantized_decomposed_fake_quant_per_channel(const Tensor& input, const Tensor& scales,
                                                   const Tensor& zero_points, int64_t axis,
                                                   int64_t quant_min, int64_t quant_max) {
  return FakeQuantizer(input, per_channel(scales, input, axis),
                       per_channel(zero_points.to(kInt), input, axis), {quant_min, quant_max})
      .values();
}

}  // namespace rush::composite
