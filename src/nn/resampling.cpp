#include <cmath>

#include <rushlight/nn/resampling.h>
#include <rushlight/ops/_upsample_bicubic2d_aa.h>
#include <rushlight/ops/_upsample_bilinear2d_aa.h>
#include <rushlight/ops/_upsample_nearest_exact1d.h>
#include <rushlight/ops/_upsample_nearest_exact2d.h>
#include <rushlight/ops/_upsample_nearest_exact3d.h>
#include <rushlight/ops/adaptive_avg_pool1d.h>
#include <rushlight/ops/adaptive_avg_pool2d.h>
#include <rushlight/ops/adaptive_avg_pool3d.h>
#include <rushlight/ops/affine_grid_generator.h>
#include <rushlight/ops/col2im.h>
#include <rushlight/ops/grid_sampler.h>
#include <rushlight/ops/im2col.h>
#include <rushlight/ops/pixel_shuffle.h>
#include <rushlight/ops/pixel_unshuffle.h>
#include <rushlight/ops/upsample_bicubic2d.h>
#include <rushlight/ops/upsample_bilinear2d.h>
#include <rushlight/ops/upsample_linear1d.h>
#include <rushlight/ops/upsample_nearest1d.h>
#include <rushlight/ops/upsample_nearest2d.h>
#include <rushlight/ops/upsample_nearest3d.h>
#include <rushlight/ops/upsample_trilinear3d.h>

#include "core/check.h"
#include "nn/printed_form.h"

namespace rush::nn {
namespace functional {
namespace {

using Scales = std::optional<ArrayRef<double>>;

// The operators take either sizes or scales.
struct Target {
  OptionalIntArrayRef sizes;
  Scales scales;
};

std::vector<int64_t> output_sizes(const Tensor& input, const InterpolateFuncOptions& options) {
  check<ValueError>(options.size().has_value() != options.scale_factor().has_value(),
                    "interpolate needs either size or scale_factor, and not both");
  const size_t rank = input.dim() - 2;
  const size_t given = options.size() ? options.size()->size() : options.scale_factor()->size();
  check<ValueError>(given == rank,
                    "interpolate needs a size or scale for each of the last {} dimensions of the "
                    "input {}, but got {}",
                    rank, input.sizes(), given);
  if (options.size()) return *options.size();

  std::vector<int64_t> sizes;
  for (const double scale : *options.scale_factor()) {
    const double size = std::floor(scale * input.sizes()[2 + sizes.size()]);
    check<ValueError>(size >= 1 && size < 0x1p62, "cannot scale the input {} by {}", input.sizes(),
                      scale);
    sizes.push_back(static_cast<int64_t>(size));
  }
  return sizes;
}

Tensor nearest(const Tensor& input, const Target& target, bool exact) {
  using Operator = Tensor (*)(const Tensor&, OptionalIntArrayRef, Scales);
  constexpr Operator kOperators[2][3] = {
      {upsample_nearest1d, upsample_nearest2d, upsample_nearest3d},
      {_upsample_nearest_exact1d, _upsample_nearest_exact2d, _upsample_nearest_exact3d}};
  return kOperators[exact][input.dim() - 3](input, target.sizes, target.scales);
}

Tensor area(const Tensor& input, IntArrayRef sizes) {
  if (sizes.size() == 1) return adaptive_avg_pool1d(input, sizes);
  return sizes.size() == 2 ? adaptive_avg_pool2d(input, sizes) : adaptive_avg_pool3d(input, sizes);
}

Tensor blended(const Tensor& input, const Target& target, const InterpolateFuncOptions& options) {
  using Operator = Tensor (*)(const Tensor&, OptionalIntArrayRef, bool, Scales);
  const auto call = [&](int64_t dimensions, Operator resize) {
    check<ValueError>(input.dim() == dimensions,
                      "the mode {} needs an input of {} dimensions, but got sizes {}",
                      options.mode().name(), dimensions, input.sizes());
    return resize(input, target.sizes, options.align_corners().value_or(false), target.scales);
  };
  if (options.mode() == kLinear) return call(3, upsample_linear1d);
  if (options.mode() == kTrilinear) return call(5, upsample_trilinear3d);
  if (options.mode() == kBilinear) {
    return options.antialias() ? call(4, _upsample_bilinear2d_aa) : call(4, upsample_bilinear2d);
  }
  return options.antialias() ? call(4, _upsample_bicubic2d_aa) : call(4, upsample_bicubic2d);
}

}  // namespace

Tensor interpolate(const Tensor& input, const InterpolateFuncOptions& options) {
  const InterpolationMode mode = options.mode();
  check<ValueError>(input.dim() >= 3 && input.dim() <= 5,
                    "interpolate needs an input of 3 to 5 dimensions, but got sizes {}",
                    input.sizes());
  check<ValueError>(!options.antialias() || mode == kBilinear || mode == kBicubic,
                    "antialias needs the mode kBilinear or kBicubic, but got {}", mode.name());
  check<ValueError>(!options.align_corners() || (mode != kNearest && mode != kArea),
                    "align_corners has no meaning in the mode {}: leave it unset", mode.name());

  const std::vector<int64_t> sizes = output_sizes(input, options);
  if (mode == kArea) return area(input, sizes);
  const bool by_sizes = options.size() || options.recompute_scale_factor().value_or(false);
  const Target target =
      by_sizes ? Target{.sizes = sizes} : Target{.scales = *options.scale_factor()};
  if (mode == kNearest || mode == kNearestExact)
    return nearest(input, target, mode == kNearestExact);
  return blended(input, target, options);
}

Tensor affine_grid(const Tensor& theta, IntArrayRef size, bool align_corners) {
  return affine_grid_generator(theta, size, align_corners);
}

Tensor grid_sample(const Tensor& input, const Tensor& grid, const GridSampleFuncOptions& options) {
  return grid_sampler(input, grid, options.mode().index(), options.padding_mode().index(),
                      options.align_corners().value_or(false));
}

Tensor pixel_shuffle(const Tensor& input, const PixelShuffleFuncOptions& options) {
  return rush::pixel_shuffle(input, options.upscale_factor());
}

Tensor pixel_unshuffle(const Tensor& input, const PixelUnshuffleFuncOptions& options) {
  return rush::pixel_unshuffle(input, options.downscale_factor());
}

Tensor fold(const Tensor& input, const FoldFuncOptions& options) {
  return col2im(input, options.output_size(), options.kernel_size(), options.dilation(),
                options.padding(), options.stride());
}

Tensor unfold(const Tensor& input, const UnfoldFuncOptions& options) {
  return im2col(input, options.kernel_size(), options.dilation(), options.padding(),
                options.stride());
}

}  // namespace functional

Tensor UpsampleImpl::forward(const Tensor& input) {
  return functional::interpolate(input, functional::InterpolateFuncOptions()
                                            .size(options.size())
                                            .scale_factor(options.scale_factor())
                                            .mode(options.mode())
                                            .align_corners(options.align_corners()));
}

void UpsampleImpl::pretty_print(std::ostream& stream) const {
  PrintedForm form("Upsample");
  if (options.scale_factor()) form.text("scale_factor", printed_list(*options.scale_factor()));
  stream << form.with_if(options.size().has_value(), "size", options.size())
                .text("mode", options.mode().name());
}

Tensor PixelShuffleImpl::forward(const Tensor& input) {
  return functional::pixel_shuffle(input, options);
}

void PixelShuffleImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("PixelShuffle").with("upscale_factor", options.upscale_factor());
}

Tensor PixelUnshuffleImpl::forward(const Tensor& input) {
  return functional::pixel_unshuffle(input, options);
}

void PixelUnshuffleImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("PixelUnshuffle").with("downscale_factor", options.downscale_factor());
}

Tensor FoldImpl::forward(const Tensor& input) { return functional::fold(input, options); }

void FoldImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("Fold")
                .with("output_size", options.output_size())
                .with("kernel_size", options.kernel_size())
                .with("dilation", options.dilation())
                .with("padding", options.padding())
                .with("stride", options.stride());
}

Tensor UnfoldImpl::forward(const Tensor& input) { return functional::unfold(input, options); }

void UnfoldImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("Unfold")
                .with("kernel_size", options.kernel_size())
                .with("dilation", options.dilation())
                .with("padding", options.padding())
                .with("stride", options.stride());
}

}  // namespace rush::nn
