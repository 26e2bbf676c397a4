#pragma once

#include <cstdint>

#include "core/tensor_spec.h"

namespace rush {

/// How a convolution's window moves. Each list has a value for each spatial dimension, or one for
/// all of them.
struct ConvolutionWindow {
  IntArrayRef weight_sizes;
  IntArrayRef stride;
  IntArrayRef padding;
  IntArrayRef dilation;
  bool transposed = false;
  IntArrayRef output_padding;
  int64_t groups = 1;

  int64_t rank() const { return static_cast<int64_t>(weight_sizes.size()) - 2; }
  int64_t input_channels() const { return transposed ? weight_sizes[0] : weight_sizes[1] * groups; }
  int64_t output_channels() const {
    return transposed ? weight_sizes[1] * groups : weight_sizes[0];
  }
};

inline int64_t along(IntArrayRef values, int64_t axis) {
  return values[values.size() == 1 ? 0 : axis];
}

/// Dense strides with dimension 1 innermost, for any number of dimensions.
DimVector channels_last_strides_of(IntArrayRef sizes);

/// Checks all but the output padding.
void check_window(const ConvolutionWindow& window);

/// Checks an optional bias or scale.
void check_per_channel(const char* name, const TensorBase& values, const ConvolutionWindow& window,
                       ScalarType dtype);

/// Checks everything, and describes the channels-last result for a weight of `dtype`.
TensorSpec convolution_result(const TensorBase& input, const TensorBase& bias,
                              const ConvolutionWindow& window, ScalarType dtype);

}  // namespace rush
