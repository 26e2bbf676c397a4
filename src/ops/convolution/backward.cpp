// The gradients of a convolution are convolutions too.

#include <rushlight/ops/convolution.h>

#include "core/check.h"
#include "ops/check_like.h"
#include "ops/convolution/result_layout.h"
#include "ops/convolution/window.h"

namespace rush::composite {
namespace {

// Drops what lies past `sizes`: places that a window fits, but that the stride never reached.
Tensor cropped(Tensor tensor, IntArrayRef sizes) {
  for (int64_t dim = 2; dim < tensor.dim(); ++dim) tensor = tensor.narrow(dim, 0, sizes[dim]);
  return tensor;
}

Tensor input_gradient(const Tensor& gradient, const Tensor& input, const Tensor& weight,
                      const ConvolutionWindow& window) {
  DimVector unreached(window.rank());
  for (int64_t axis = 0; axis < window.rank() && !window.transposed; ++axis) {
    const int64_t reach = (weight.size(axis + 2) - 1) * along(window.dilation, axis) + 1;
    const int64_t padded = input.size(axis + 2) + 2 * along(window.padding, axis);
    unreached[axis] = (padded - reach) % along(window.stride, axis);
  }
  return cropped(convolution(gradient, weight, {}, window.stride, window.padding, window.dilation,
                             !window.transposed, unreached, window.groups),
                 input.sizes());
}

// The sum runs over the batch, so that takes the place of the channels. `sparse` has an element for
// each place of the window over `dense`.
Tensor weight_gradient(const Tensor& dense, const Tensor& sparse, const ConvolutionWindow& window) {
  const Tensor images = dense.unflatten(1, {window.groups, -1}).transpose(0, 2).flatten(1, 2);
  const Tensor sums = convolution(images, sparse.transpose(0, 1), {}, window.dilation,
                                  window.padding, window.stride, false, 0, window.groups);
  return cropped(sums.transpose(0, 1), window.weight_sizes);
}

}  // namespace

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
    of_input = in_layout(is_empty ? input.new_zeros(input.sizes())
                                  : input_gradient(grad_output, input, weight, window),
                         channels_last);
  }
  if (output_mask[1]) {
    const Tensor& dense = transposed ? grad_output : input;
    const Tensor& sparse = transposed ? input : grad_output;
    of_weight = in_layout(
        is_empty ? weight.new_zeros(weight.sizes()) : weight_gradient(dense, sparse, window),
        channels_last);
  }
  if (output_mask[2]) of_bias = grad_output.flatten(2).sum({0, 2});
  return {of_input, of_weight, of_bias};
}

}  // namespace rush::composite
