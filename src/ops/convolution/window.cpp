#include "ops/convolution/window.h"

#include <algorithm>

#include "core/check.h"

namespace rush {
namespace {

// Below this, products of two such numbers cannot overflow.
constexpr int64_t kLargestStep = (int64_t{1} << 31) - 1;

void check_steps(const char* name, IntArrayRef values, int64_t rank, int64_t least) {
  check(values.size() == 1 || static_cast<int64_t>(values.size()) == rank,
        "{} must hold one value, or one for each of the {} spatial dimensions, but is {}", name,
        rank, values);
  for (const int64_t value : values) {
    check(value >= least && value <= kLargestStep, "{} must be from {} to {}, but is {}", name,
          least, kLargestStep, values);
  }
}

int64_t output_size(const ConvolutionWindow& window, int64_t axis, int64_t input) {
  const int64_t stride = along(window.stride, axis);
  const int64_t padding = along(window.padding, axis);
  const int64_t dilation = along(window.dilation, axis);
  const int64_t extent = (window.weight_sizes[axis + 2] - 1) * dilation + 1;
  check(input <= kLargestStep, "dimension {} of input is {}, above the limit of {}", axis + 2,
        input, kLargestStep);
  if (!window.transposed) {
    check(input + 2 * padding >= extent,
          "dimension {} of input is {} with its padding, but the window covers {}", axis + 2,
          input + 2 * padding, extent);
    return (input + 2 * padding - extent) / stride + 1;
  }
  const int64_t extra = along(window.output_padding, axis);
  check(extra < std::max(stride, dilation),
        "output_padding is {}, but must be below the stride ({}) or the dilation ({})", extra,
        stride, dilation);
  const int64_t size = (input - 1) * stride - 2 * padding + extent + extra;
  check(size >= 0, "dimension {} of the result would be {}. Use less padding than {}", axis + 2,
        size, padding);
  return size;
}

}  // namespace

DimVector channels_last_strides_of(IntArrayRef sizes) {
  DimVector order{0};
  for (size_t dim = 2; dim < sizes.size(); ++dim) order.push_back(static_cast<int64_t>(dim));
  order.push_back(1);
  return dense_strides(sizes, order);
}

void check_window(const ConvolutionWindow& window) {
  const IntArrayRef weight = window.weight_sizes;
  check(weight.size() >= 3 && weight.size() <= 5,
        "weight must have 3 to 5 dimensions, but has sizes {}", weight);
  checked_numel(weight);
  check_steps("groups", window.groups, 1, 1);
  check(weight[0] > 0 && weight[0] % window.groups == 0,
        "weight has sizes {}, but the first must be a positive multiple of groups, which is {}",
        weight, window.groups);
  check_steps("the window's size", weight.slice(2), window.rank(), 1);
  check_steps("stride", window.stride, window.rank(), 1);
  check_steps("padding", window.padding, window.rank(), 0);
  check_steps("dilation", window.dilation, window.rank(), 1);
}

void check_per_channel(const char* name, const TensorBase& values, const ConvolutionWindow& window,
                       ScalarType dtype) {
  if (!values.defined()) return;
  check(values.dim() == 1 && values.size(0) == window.output_channels(),
        "{} must have one value for each of the {} output channels, but has sizes {}", name,
        window.output_channels(), values.sizes());
  check(values.dtype() == dtype, "{} must be {}, as the weight is, but is {}", name, dtype,
        values.dtype());
}

TensorSpec convolution_result(const TensorBase& input, const TensorBase& bias,
                              const ConvolutionWindow& window, ScalarType dtype) {
  check_window(window);
  if (window.transposed) check_steps("output_padding", window.output_padding, window.rank(), 0);
  check(input.dim() == window.rank() + 2,
        "input must have {} dimensions, as the weight has, but has sizes {}", window.rank() + 2,
        input.sizes());
  check(input.size(1) == window.input_channels(),
        "input has {} channels (its sizes are {}), but a weight of sizes {} in {} groups takes {}",
        input.size(1), input.sizes(), window.weight_sizes, window.groups, window.input_channels());
  check(input.dtype() == dtype, "input must be {}, as the weight is, but is {}", dtype,
        input.dtype());
  check_per_channel("bias", bias, window, dtype);

  // As in PyTorch, no input channels give no output channels.
  DimVector sizes{input.size(0), input.size(1) == 0 ? 0 : window.output_channels()};
  for (int64_t axis = 0; axis < window.rank(); ++axis) {
    sizes.push_back(output_size(window, axis, input.size(axis + 2)));
  }
  check(input.numel() > 0 || input.size(0) == 0 || input.size(1) == 0,
        "input has sizes {}, but only its batch and its channels may be empty", input.sizes());
  return {sizes, channels_last_strides_of(sizes), dtype};
}

}  // namespace rush
