#pragma once

// What `_resample` and its transpose do to each dimension, for the kernels of every back end.

#include <cstdint>

#include <rushlight/tensor_base.h>

#include "ops/resampling/filter.h"

namespace rush {

/// The resampling of one dimension.
struct ResampledAxis {
  ResamplingFilter filter;
  int64_t input_size;
  int64_t output_size;
  double scale;  ///< Outputs per input. If it is not positive, the sizes decide.
  bool align_corners;
  /// As in PyTorch, weights are rounded to a half type, or for uint8 to 16-bit fixed point.
  ScalarType weights_for = kDouble;
  /// Whether this is the transpose of the resampling from `output_size` to `input_size`.
  bool transposed = false;

  ResampledAxis transpose() const {
    return {filter, output_size, input_size, scale, align_corners, weights_for, !transposed};
  }
  constexpr bool is_nearest() const { return filter <= ResamplingFilter::NearestExact; }
  constexpr bool is_identity() const {
    return filter == ResamplingFilter::Nearest && input_size == output_size && scale == 0;
  }
};

inline constexpr ResampledAxis kOnePixel{ResamplingFilter::Nearest, 1, 1};

/// The arguments and the result of `_resample`, or if `transposed` of `_resample_backward`.
struct Resampling {
  const TensorBase& self;
  ResamplingFilter filter;
  ArrayRef<double> scales;
  bool align_corners;
  const TensorBase& result;
  bool transposed;

  /// If so, sums are rounded to bytes after each dimension: depth, width and then height. With
  /// 16-bit weights they are exact only in float64.
  bool blends_bytes() const {
    return self.dtype() == kByte && filter > ResamplingFilter::NearestExact;
  }

  /// `dim` counts from the end, and may be one that the tensors lack.
  ResampledAxis axis(int64_t dim) const {
    if (self.dim() + dim < 2) return kOnePixel;
    // PyTorch has kernels of their own for these, apart from its general one.
    const bool has_own_kernel =
        self.dim() == 4 ||
        (self.dim() == 5 && self.is_contiguous(MemoryFormat::ChannelsLast3d) && self.size(1) > 3);
    const bool has_exact_weights = has_own_kernel && filter == ResamplingFilter::Linear;
    const bool rounds_weights = blends_bytes() || (self.is_floating_point() && !has_exact_weights);
    const int64_t from = (transposed ? result : self).size(dim);
    const int64_t to = (transposed ? self : result).size(dim);
    const ResampledAxis forward = simplified({filter, from, to, scales.end()[dim], align_corners,
                                              rounds_weights ? self.dtype() : kDouble},
                                             has_own_kernel);
    return transposed ? forward.transpose() : forward;
  }

 private:
  // For some sizes PyTorch ignores the scale that it was given.
  static ResampledAxis simplified(ResampledAxis axis, bool has_own_kernel) {
    using Filter = ResamplingFilter;
    const bool same_size = axis.output_size == axis.input_size;
    if (axis.filter == Filter::Nearest) {
      if (has_own_kernel && (same_size || axis.output_size == 2 * axis.input_size)) axis.scale = 0;
    } else if (same_size && axis.filter != Filter::NearestExact && axis.filter != Filter::Cubic) {
      axis = {Filter::Nearest, axis.input_size, axis.output_size};
    }
    return axis;
  }
};

}  // namespace rush
