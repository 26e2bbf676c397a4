#include "backends/cuda/convolution/convolution.h"

#include <algorithm>

#include "backends/cuda/convolution/convolution_key.h"
#include "backends/cuda/convolution/cudnn_plans.h"
#include "backends/cuda/convolution/direct.h"
#include "backends/cuda/libraries/dense_array.h"
#include "ops/convolution/window.h"

namespace rush::cuda_backend {

DimVector ConvolutionShape::sizes_of(Role role, int spatial) const {
  DimVector sizes{batch, role == Role::X ? inputs : outputs};
  if (role == Role::W) sizes = {outputs, inputs / groups};
  for (int i = kAxes - spatial; i < kAxes; ++i) {
    const ConvolutionAxis& axis = axes[i];
    sizes.push_back(role == Role::X ? axis.input : role == Role::Y ? axis.output : axis.taps);
  }
  return sizes;
}

ConvolutionShape shape_of(const ConvolutionWindow& window, IntArrayRef x_sizes,
                          IntArrayRef y_sizes) {
  ConvolutionShape shape{.rank = static_cast<int>(window.rank()),
                         .batch = x_sizes[0],
                         .inputs = x_sizes[1],
                         .outputs = y_sizes[1],
                         .groups = window.groups};
  for (int i = 0; i < shape.rank; ++i) {
    shape.axes[ConvolutionShape::kAxes - shape.rank + i] = {.input = x_sizes[i + 2],
                                                            .output = y_sizes[i + 2],
                                                            .taps = window.weight_sizes[i + 2],
                                                            .stride = along(window.stride, i),
                                                            .padding = along(window.padding, i),
                                                            .dilation = along(window.dilation, i)};
  }
  return shape;
}

DimVector layout_strides(IntArrayRef sizes, bool channels_last) {
  return channels_last ? channels_last_strides_of(sizes) : contiguous_strides(sizes);
}

void convolve(const Convolution& convolution) {
  if (!suits_cudnn(convolution)) return convolve_directly(convolution);
  const ConvolutionShape& shape = convolution.shape;
  const int64_t step = images_per_call(convolution);
  Convolution part = convolution;
  for (int64_t first = 0; first < shape.batch; first += step) {
    part.shape.batch = std::min(step, shape.batch - first);
    part.x = advanced(convolution.x, first * image_size(shape, Role::X), convolution.dtype);
    part.y =
        advanced(convolution.y, first * image_size(shape, Role::Y), dtype_of_y(convolution.dtype));
    if (!try_cudnn(part)) convolve_directly(part);
  }
}

}  // namespace rush::cuda_backend
