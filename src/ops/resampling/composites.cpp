#include <vector>

#include <rushlight/dim_vector.h>

#include "core/check.h"
#include "internal_ops/_resample.h"
#include "ops/resampling/filter.h"

namespace rush::composite {
namespace {

using Filter = ResamplingFilter;
using ScaleFactors = std::optional<ArrayRef<double>>;

struct Target {
  DimVector sizes;
  std::vector<double> scales;
};

Target sized(IntArrayRef sizes, std::initializer_list<std::optional<double>> scales) {
  Target target{sizes.size() == 1 ? DimVector(scales.size(), sizes[0]) : DimVector(sizes), {}};
  for (const std::optional<double> scale : scales) target.scales.push_back(scale.value_or(0));
  return target;
}

Target sized_or_scaled(const Tensor& input, size_t rank, OptionalIntArrayRef sizes,
                       ScaleFactors scales) {
  check(sizes.has_value() != scales.has_value(),
        "exactly one of output_size and scale_factors must be given");
  if (sizes) return {*sizes, std::vector<double>(rank)};
  check(scales->size() == rank, "scale_factors must have {} elements, but has {}", rank,
        scales->size());
  check(input.sizes().size() == rank + 2, "expected an input of {} dimensions, but got sizes {}",
        rank + 2, input.sizes());
  Target target{{}, scales->vec()};
  for (size_t dim = 0; dim < rank; ++dim) {
    const double size = static_cast<double>(input.sizes()[dim + 2]) * target.scales[dim];
    check(size >= 0 && size < 0x1p63, "the scale factor {} gives no valid size",
          target.scales[dim]);
    target.sizes.push_back(static_cast<int64_t>(size));
  }
  return target;
}

Tensor resample(const Tensor& self, Filter filter, const Target& target,
                bool align_corners = false) {
  return _resample(self, static_cast<int64_t>(filter), target.sizes, target.scales, align_corners);
}

}  // namespace

Tensor upsample_nearest1d(const Tensor& self, IntArrayRef output_size,
                          std::optional<double> scales) {
  return resample(self, Filter::Nearest, sized(output_size, {scales}));
}

Tensor upsample_nearest1d(const Tensor& input, OptionalIntArrayRef output_size,
                          ScaleFactors scale_factors) {
  return resample(input, Filter::Nearest, sized_or_scaled(input, 1, output_size, scale_factors));
}

Tensor _upsample_nearest_exact1d(const Tensor& self, IntArrayRef output_size,
                                 std::optional<double> scales) {
  return resample(self, Filter::NearestExact, sized(output_size, {scales}));
}

Tensor _upsample_nearest_exact1d(const Tensor& input, OptionalIntArrayRef output_size,
                                 ScaleFactors scale_factors) {
  return resample(input, Filter::NearestExact,
                  sized_or_scaled(input, 1, output_size, scale_factors));
}

Tensor upsample_linear1d(const Tensor& self, IntArrayRef output_size, bool align_corners,
                         std::optional<double> scales) {
  return resample(self, Filter::Linear, sized(output_size, {scales}), align_corners);
}

Tensor upsample_linear1d(const Tensor& input, OptionalIntArrayRef output_size, bool align_corners,
                         ScaleFactors scale_factors) {
  return resample(input, Filter::Linear, sized_or_scaled(input, 1, output_size, scale_factors),
                  align_corners);
}

Tensor upsample_nearest2d(const Tensor& self, IntArrayRef output_size,
                          std::optional<double> scales_h, std::optional<double> scales_w) {
  return resample(self, Filter::Nearest, sized(output_size, {scales_h, scales_w}));
}

Tensor upsample_nearest2d(const Tensor& input, OptionalIntArrayRef output_size,
                          ScaleFactors scale_factors) {
  return resample(input, Filter::Nearest, sized_or_scaled(input, 2, output_size, scale_factors));
}

Tensor _upsample_nearest_exact2d(const Tensor& self, IntArrayRef output_size,
                                 std::optional<double> scales_h, std::optional<double> scales_w) {
  return resample(self, Filter::NearestExact, sized(output_size, {scales_h, scales_w}));
}

Tensor _upsample_nearest_exact2d(const Tensor& input, OptionalIntArrayRef output_size,
                                 ScaleFactors scale_factors) {
  return resample(input, Filter::NearestExact,
                  sized_or_scaled(input, 2, output_size, scale_factors));
}

Tensor upsample_bilinear2d(const Tensor& self, IntArrayRef output_size, bool align_corners,
                           std::optional<double> scales_h, std::optional<double> scales_w) {
  return resample(self, Filter::Linear, sized(output_size, {scales_h, scales_w}), align_corners);
}

Tensor upsample_bilinear2d(const Tensor& input, OptionalIntArrayRef output_size, bool align_corners,
                           ScaleFactors scale_factors) {
  return resample(input, Filter::Linear, sized_or_scaled(input, 2, output_size, scale_factors),
                  align_corners);
}

Tensor upsample_bicubic2d(const Tensor& self, IntArrayRef output_size, bool align_corners,
                          std::optional<double> scales_h, std::optional<double> scales_w) {
  return resample(self, Filter::Cubic, sized(output_size, {scales_h, scales_w}), align_corners);
}

Tensor upsample_bicubic2d(const Tensor& input, OptionalIntArrayRef output_size, bool align_corners,
                          ScaleFactors scale_factors) {
  return resample(input, Filter::Cubic, sized_or_scaled(input, 2, output_size, scale_factors),
                  align_corners);
}

Tensor _upsample_bilinear2d_aa(const Tensor& self, IntArrayRef output_size, bool align_corners,
                               std::optional<double> scales_h, std::optional<double> scales_w) {
  return resample(self, Filter::AntialiasedLinear, sized(output_size, {scales_h, scales_w}),
                  align_corners);
}

Tensor _upsample_bilinear2d_aa(const Tensor& input, OptionalIntArrayRef output_size,
                               bool align_corners, ScaleFactors scale_factors) {
  return resample(input, Filter::AntialiasedLinear,
                  sized_or_scaled(input, 2, output_size, scale_factors), align_corners);
}

Tensor _upsample_bicubic2d_aa(const Tensor& self, IntArrayRef output_size, bool align_corners,
                              std::optional<double> scales_h, std::optional<double> scales_w) {
  return resample(self, Filter::AntialiasedCubic, sized(output_size, {scales_h, scales_w}),
                  align_corners);
}

Tensor _upsample_bicubic2d_aa(const Tensor& input, OptionalIntArrayRef output_size,
                              bool align_corners, ScaleFactors scale_factors) {
  return resample(input, Filter::AntialiasedCubic,
                  sized_or_scaled(input, 2, output_size, scale_factors), align_corners);
}

Tensor _upsample_lanczos2d_aa(const Tensor& self, IntArrayRef output_size, bool align_corners,
                              std::optional<double> scales_h, std::optional<double> scales_w) {
  return resample(self, Filter::Lanczos, sized(output_size, {scales_h, scales_w}), align_corners);
}

Tensor _upsample_lanczos2d_aa(const Tensor& input, OptionalIntArrayRef output_size,
                              bool align_corners, ScaleFactors scale_factors) {
  return resample(input, Filter::Lanczos, sized_or_scaled(input, 2, output_size, scale_factors),
                  align_corners);
}

Tensor upsample_nearest3d(const Tensor& self, IntArrayRef output_size,
                          std::optional<double> scales_d, std::optional<double> scales_h,
                          std::optional<double> scales_w) {
  return resample(self, Filter::Nearest, sized(output_size, {scales_d, scales_h, scales_w}));
}

Tensor upsample_nearest3d(const Tensor& input, OptionalIntArrayRef output_size,
                          ScaleFactors scale_factors) {
  return resample(input, Filter::Nearest, sized_or_scaled(input, 3, output_size, scale_factors));
}

Tensor _upsample_nearest_exact3d(const Tensor& self, IntArrayRef output_size,
                                 std::optional<double> scales_d, std::optional<double> scales_h,
                                 std::optional<double> scales_w) {
  return resample(self, Filter::NearestExact, sized(output_size, {scales_d, scales_h, scales_w}));
}

Tensor _upsample_nearest_exact3d(const Tensor& input, OptionalIntArrayRef output_size,
                                 ScaleFactors scale_factors) {
  return resample(input, Filter::NearestExact,
                  sized_or_scaled(input, 3, output_size, scale_factors));
}

Tensor upsample_trilinear3d(const Tensor& self, IntArrayRef output_size, bool align_corners,
                            std::optional<double> scales_d, std::optional<double> scales_h,
                            std::optional<double> scales_w) {
  return resample(self, Filter::Linear, sized(output_size, {scales_d, scales_h, scales_w}),
                  align_corners);
}

Tensor upsample_trilinear3d(const Tensor& input, OptionalIntArrayRef output_size,
                            bool align_corners, ScaleFactors scale_factors) {
  return resample(input, Filter::Linear, sized_or_scaled(input, 3, output_size, scale_factors),
                  align_corners);
}

}  // namespace rush::composite
