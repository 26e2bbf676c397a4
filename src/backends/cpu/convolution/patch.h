#pragma once

// A patch is the input beneath a box of outputs, copied channels-last with its padding
// written out. Unlike an im2col buffer it holds each pixel once, and it is made to fit in L2.

#include <cstdint>

#include "backends/cpu/convolution/problem.h"
#include "backends/cpu/gemm/matrix.h"

namespace rush::cpu {

/// The i-th output of a patch finds its tap t at i * output_step + t * tap_step.
struct PatchAxis {
  PatchAxis(const ConvolutionAxis& axis, Interval outputs);

  /// The input that lies at a position of the patch. It is outside the image in the padding.
  int64_t input_at(int64_t position) const {
    const int64_t first = outputs.first * axis.stride - axis.padding;
    if (!is_sparse) return first + position;
    return first + position / axis.taps * axis.stride + position % axis.taps * axis.dilation;
  }

  ConvolutionAxis axis;
  Interval outputs;
  /// Where strides or dilation skip most of the input, each output has its own copy of its taps.
  bool is_sparse;
  int64_t size;
  int64_t output_step;
  int64_t tap_step;
};

struct Patch {
  PatchAxis depth;
  PatchAxis height;
  PatchAxis width;
  int64_t channels;

  int64_t row_size() const { return width.size * channels; }
  int64_t plane_size() const { return height.size * row_size(); }
  int64_t size() const { return depth.size * plane_size(); }
};

/// `image` starts at the first channel that is wanted. `T` is float or double.
template <class T>
void copy_patch(const Patch& patch, const Images<const T>& image, T* target);

}  // namespace rush::cpu
