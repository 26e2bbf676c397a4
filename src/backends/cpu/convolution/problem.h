#pragma once

// A convolution as the kernels see it. With fewer than three dimensions the depth is 1, and with
// one the height is too.

#include <cstdint>

#include "backends/cpu/gemm/tile.h"

namespace rush::cpu {

/// Output o sums, over taps t, input o * stride + t * dilation - padding.
struct ConvolutionAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t padding = 0;  ///< Before the input; it may be negative. The rest follows from `output`.

  /// How many inputs lie from the first that `outputs` in a row read to the last.
  int64_t span(int64_t outputs) const { return (outputs - 1) * stride + (taps - 1) * dilation + 1; }
  bool is_identity() const { return taps == 1 && stride == 1 && padding == 0 && input == output; }
  bool stays_inside() const { return padding <= 0 && span(output) - padding <= input; }
};

struct ConvolutionShape {
  int64_t batch = 1;
  int64_t groups = 1;
  int64_t inputs = 0;   ///< Channels of one group.
  int64_t outputs = 0;  ///< Channels of one group.
  ConvolutionAxis height;
  ConvolutionAxis width;
  /// Inputs and outputs trade places in the axes' formula.
  bool transposed = false;
  ConvolutionAxis depth;

  int64_t taps() const { return depth.taps * height.taps * width.taps; }
  int64_t output_pixels() const { return depth.output * height.output * width.output; }
  /// Whether each pixel of the result comes from the same pixel of the input alone.
  bool is_pointwise() const {
    return depth.is_identity() && height.is_identity() && width.is_identity();
  }
  bool is_depthwise() const { return groups > 1 && inputs == 1 && outputs == 1; }
};

template <class T>
struct Images {
  T* data = nullptr;
  int64_t image_stride = 0;
  int64_t row_stride = 0;
  int64_t pixel_stride = 0;
  int64_t channel_stride = 1;
  int64_t plane_stride = 0;  ///< Along the depth.

  T* at(int64_t image, int64_t y, int64_t x) const {
    return data + image * image_stride + y * row_stride + x * pixel_stride;
  }
  /// The two-dimensional images at depth `z`.
  Images plane(int64_t z) const {
    Images slice = *this;
    slice.data += z * plane_stride;
    return slice;
  }
};

/// For images with the sizes of the result.
template <class T>
bool has_evenly_spaced_pixels(const Images<T>& images, const ConvolutionShape& shape) {
  const int64_t row_size = shape.width.output * images.pixel_stride;
  return (shape.height.output == 1 || images.row_stride == row_size) &&
         (shape.depth.output == 1 || images.plane_stride == shape.height.output * row_size);
}

/// Weights as they came, with any strides.
template <class T>
struct Filter {
  const T* data = nullptr;
  int64_t group_stride = 0;
  int64_t output_stride = 0;
  int64_t input_stride = 0;
  int64_t row_stride = 0;
  int64_t column_stride = 0;
  const T* scale = nullptr;  ///< A factor for each output channel, or null.
  int64_t plane_stride = 0;
};

/// out = finish(convolution of input, addend). `out` overlaps neither of the others.
template <class T>
struct Convolution {
  ConvolutionShape shape;
  Images<const T> input;
  Images<T> out;              ///< Its channels are contiguous, unless a function says otherwise.
  const T* addend = nullptr;  ///< Optional, and laid out as `out` is.
  Finish<T> finish;
};

}  // namespace rush::cpu
