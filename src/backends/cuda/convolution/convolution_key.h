#pragma once

// Which convolutions go to cuDNN, and all that it is told when it picks an engine. A plan is made
// from its key alone, so nothing can be missing from it.

#include <algorithm>

#include "backends/cuda/convolution/convolution.h"
#include "backends/cuda/libraries/plan_cache.h"
#include "core/math_modes.h"

namespace rush::cuda_backend {

/// No engine of cuDNN gains from more.
inline constexpr int kBestCudnnAlignment = 32;

inline bool suits_cudnn(const Convolution& convolution) {
  const ConvolutionShape& shape = convolution.shape;
  if (convolution.dtype == kLong || (convolution.dtype == kChar && shape.rank > 2)) return false;
  return std::all_of(std::begin(shape.axes), std::end(shape.axes),
                     [](const ConvolutionAxis& axis) { return axis.is_regular(); });
}

/// The elements of one image of x or y.
inline int64_t image_size(const ConvolutionShape& shape, Role role) {
  int64_t size = role == Role::X ? shape.inputs : shape.outputs;
  for (const ConvolutionAxis& axis : shape.axes) size *= role == Role::X ? axis.input : axis.output;
  return size;
}

/// Most engines index in 32 bits, so a larger batch is cut up, unless it is summed over.
inline int64_t images_per_call(const Convolution& convolution) {
  const ConvolutionShape& shape = convolution.shape;
  if (convolution.result == Role::W) return shape.batch;
  const int64_t size = std::max(image_size(shape, Role::X), image_size(shape, Role::Y));
  return std::clamp<int64_t>(INT32_MAX / size, 1, shape.batch);
}

struct ConvolutionKey {
  int device = 0;
  Role result;
  ScalarType dtype;
  ConvolutionShape shape;
  bool channels_last;
  /// In bytes.
  int x_alignment, w_alignment, y_alignment;

  bool benchmarks;
  bool is_deterministic;
  // These are recorded only for the dtypes that they concern.
  bool allows_tf32;
  bool allows_reduced_sums;

  auto operator<=>(const ConvolutionKey&) const = default;
};

inline ConvolutionKey key_of(const Convolution& convolution, const MathModes& modes, int device) {
  const auto alignment = [](const void* data) {
    return alignment_of(reinterpret_cast<uintptr_t>(data), kBestCudnnAlignment);
  };
  const ScalarType dtype = convolution.dtype;
  const CuBLASReductionOption sums = dtype == kHalf ? modes.float16_sums : modes.bfloat16_sums;
  return {.device = device,
          .result = convolution.result,
          .dtype = dtype,
          .shape = convolution.shape,
          .channels_last = convolution.channels_last,
          .x_alignment = alignment(convolution.x),
          .w_alignment = alignment(convolution.w),
          .y_alignment = alignment(convolution.y),
          .benchmarks = modes.benchmarks_convolutions,
          .is_deterministic = modes.deterministic_convolutions,
          .allows_tf32 = dtype == kFloat && modes.tf32_convolutions,
          .allows_reduced_sums = isReducedFloatingType(dtype) &&
                                 sums == CuBLASReductionOption::AllowReducedPrecisionWithSplitK};
}

}  // namespace rush::cuda_backend
