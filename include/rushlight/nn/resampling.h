#pragma once

// Modules and functions that resize images or move their pixels.

#include <rushlight/detail/module_forms.h>
#include <rushlight/enum.h>
#include <rushlight/expanding_array.h>

namespace rush::nn {

using InterpolationMode =
    enumtype::OneOf<enumtype::kNearest, enumtype::kLinear, enumtype::kBilinear, enumtype::kBicubic,
                    enumtype::kTrilinear, enumtype::kArea, enumtype::kNearestExact>;

/// Takes either `size` or `scale_factor`, with a value for each dimension after the channels.
struct UpsampleOptions {
  using mode_t = InterpolationMode;
  RUSH_ARG(std::optional<std::vector<int64_t>>, size);
  RUSH_ARG(std::optional<std::vector<double>>, scale_factor);
  RUSH_ARG(mode_t, mode) = kNearest;
  RUSH_ARG(std::optional<bool>, align_corners);
};
RUSH_UNARY_MODULE(Upsample);

struct PixelShuffleOptions {
  PixelShuffleOptions(int64_t upscale_factor) : upscale_factor_(upscale_factor) {}
  RUSH_ARG(int64_t, upscale_factor);
};
RUSH_UNARY_MODULE(PixelShuffle);

struct PixelUnshuffleOptions {
  PixelUnshuffleOptions(int64_t downscale_factor) : downscale_factor_(downscale_factor) {}
  RUSH_ARG(int64_t, downscale_factor);
};
RUSH_UNARY_MODULE(PixelUnshuffle);

struct FoldOptions {
  FoldOptions(ExpandingArray<2> output_size, ExpandingArray<2> kernel_size)
      : output_size_(output_size), kernel_size_(kernel_size) {}
  RUSH_ARG(ExpandingArray<2>, output_size);
  RUSH_ARG(ExpandingArray<2>, kernel_size);
  RUSH_ARG(ExpandingArray<2>, dilation) = 1;
  RUSH_ARG(ExpandingArray<2>, padding) = 0;
  RUSH_ARG(ExpandingArray<2>, stride) = 1;
};
RUSH_UNARY_MODULE(Fold);

struct UnfoldOptions {
  UnfoldOptions(ExpandingArray<2> kernel_size) : kernel_size_(kernel_size) {}
  RUSH_ARG(ExpandingArray<2>, kernel_size);
  RUSH_ARG(ExpandingArray<2>, dilation) = 1;
  RUSH_ARG(ExpandingArray<2>, padding) = 0;
  RUSH_ARG(ExpandingArray<2>, stride) = 1;
};
RUSH_UNARY_MODULE(Unfold);

namespace functional {

using PixelShuffleFuncOptions = PixelShuffleOptions;
using PixelUnshuffleFuncOptions = PixelUnshuffleOptions;
using FoldFuncOptions = FoldOptions;
using UnfoldFuncOptions = UnfoldOptions;

struct InterpolateFuncOptions {
  using mode_t = InterpolationMode;
  RUSH_ARG(std::optional<std::vector<int64_t>>, size);
  RUSH_ARG(std::optional<std::vector<double>>, scale_factor);
  RUSH_ARG(mode_t, mode) = kNearest;
  RUSH_ARG(std::optional<bool>, align_corners);
  RUSH_ARG(std::optional<bool>, recompute_scale_factor);
  RUSH_ARG(bool, antialias) = false;
};

/// The constants are in the order of the operator's codes.
struct GridSampleFuncOptions {
  using mode_t = enumtype::OneOf<enumtype::kBilinear, enumtype::kNearest, enumtype::kBicubic>;
  using padding_mode_t =
      enumtype::OneOf<enumtype::kZeros, enumtype::kBorder, enumtype::kReflection>;
  RUSH_ARG(mode_t, mode) = kBilinear;
  RUSH_ARG(padding_mode_t, padding_mode) = kZeros;
  RUSH_ARG(std::optional<bool>, align_corners);
};

Tensor interpolate(const Tensor& input, const InterpolateFuncOptions& options = {});
Tensor affine_grid(const Tensor& theta, IntArrayRef size, bool align_corners = false);
Tensor grid_sample(const Tensor& input, const Tensor& grid,
                   const GridSampleFuncOptions& options = {});
Tensor pixel_shuffle(const Tensor& input, const PixelShuffleFuncOptions& options);
Tensor pixel_unshuffle(const Tensor& input, const PixelUnshuffleFuncOptions& options);
Tensor fold(const Tensor& input, const FoldFuncOptions& options);
Tensor unfold(const Tensor& input, const UnfoldFuncOptions& options);

}  // namespace functional
}  // namespace rush::nn
