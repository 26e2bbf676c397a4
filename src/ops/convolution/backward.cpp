// The gradients of a convolution are convolutions too.

#include <rushlight/ops/convolution.h>

#include "core/check.h"
#include "internal_ops/_convolution_weight_gradient.h"
#include "ops/check_like.h"
#include "ops/convolution/result_layout.h"
#include "ops/convolution/window.h"

namespace rush::composite {
namespace {

// Drops what lies past `sizes`: places that a window fits, but that the stride never reached.
Tensor cropped(Tensor tensor, IntArrayRef sizes) {
  for (int64_t dim = 2; dim < tensor.dim(); ++dim) {
    if (tensor.size(dim) != sizes[dim]) tensor = tensor.narrow(dim, 0, sizes[dim]);
  }
  return tensor;
}

Tensor input_gradient(const Tensor& gradient, const Tensor& input, const Tensor& weight,
                      const ConvolutionWindow& window, bool channels_last) {
  DimVector unreached(window.rank());
  for (int64_t axis = 0; axis < window.rank() && !window.transposed; ++axis) {
    const int64_t reach = (weight.size(axis + 2) - 1) * along(window.dilation, axis) + 1;
    const int64_t padded = input.size(axis + 2) + 2 * along(window.padding, axis);
    unreached[axis] = (padded - reach) % along(window.stride, axis);
  }
  ConvolutionWindow back = window;
  back.transposed = !window.transposed;
  back.output_padding = unreached;
  const Tensor result = weight.is_complex()
                            ? convolution(gradient, weight.conj(), {}, back.stride, back.padding,
                                          back.dilation, back.transposed, unreached, back.groups)
                            : convolve_in_layout(gradient, weight, {}, back, channels_last);
  return cropped(result, input.sizes());
}

// A transposed convolution has the same weight as the ordinary one from its result to its input.
Tensor weight_gradient(const Tensor& gradient, const Tensor& input, const ConvolutionWindow& window,
                       bool channels_last) {
  Tensor dense = input.is_complex() ? input.conj() : input;
  Tensor sparse = gradient;
  if (window.transposed) std::swap(dense, sparse);
  return rush::_convolution_weight_gradient(sparse, dense, window.weight_sizes, window.stride,
                                            window.padding, window.dilation, window.groups,
                                            channels_last);
}

}  // namespace

// The sum runs over the batch, so that takes the place of the channels.
Tensor _convolution_weight_gradient(const Tensor& grad_output, const Tensor& input,
                                    IntArrayRef weight_size, IntArrayRef stride,
                                    IntArrayRef padding, IntArrayRef dilation, int64_t groups,
                                    bool channels_last) {
  if (grad_output.numel() == 0) return in_layout(input.new_zeros(weight_size), channels_last);
  if (input.dtype() == kHalf || input.dtype() == kBFloat16) {
    return rush::_convolution_weight_gradient(grad_output.to(kFloat), input.to(kFloat), weight_size,
                                              stride, padding, dilation, groups, channels_last)
        .to(input.dtype());
  }
  const Tensor images = input.unflatten(1, {groups, -1}).transpose(0, 2).flatten(1, 2);
  const Tensor sums = convolution(images, grad_output.transpose(0, 1), {}, dilation, padding,
                                  stride, false, 0, groups);
  return in_layout(cropped(sums.transpose(0, 1), weight_size), channels_last);
}

std::tuple<Tensor, Tensor, Tensor> convolution_backward(const Tensor& grad_output,
                                                        const Tensor& input, const Tensor& weight,
                                                        OptionalIntArrayRef /*bias_sizes*/,
                                                        IntArrayRef stride, IntArrayRef padding,
                                                        IntArrayRef dilation, bool transposed,
                                                        IntArrayRef output_padding, int64_t groups,
                                                        std::array<bool, 3> output_mask) {
  const ConvolutionWindow window{weight.sizes(), stride,         padding, dilation,
                                 transposed,     output_padding, groups};
  const TensorSpec output = convolution_result(input, Tensor(), window, weight.dtype());
  check_like("grad_output", grad_output, output.sizes, output.dtype);
  const bool is_empty = grad_output.numel() == 0;
  const bool channels_last = wants_channels_last(input, weight, window);
  Tensor of_input, of_weight, of_bias;
  if (output_mask[0]) {
    of_input =
        in_layout(is_empty ? input.new_zeros(input.sizes())
                           : input_gradient(grad_output, input, weight, window, channels_last),
                  channels_last);
  }
  if (output_mask[1]) {
    of_weight = in_layout(is_empty ? weight.new_zeros(weight.sizes())
                                   : weight_gradient(grad_output, input, window, channels_last),
                          channels_last);
  }
  if (output_mask[2]) of_bias = grad_output.flatten(2).sum({0, 2});
  return {of_input, of_weight, of_bias};
}

}  // namespace rush::composite
