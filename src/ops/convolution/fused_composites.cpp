#include <limits>

#include <rushlight/ops/constant_pad_nd.h>
#include <rushlight/ops/max_pool2d.h>

#include "internal_ops/_packed_convolution.h"
#include "ops/convolution/chain_layer.h"
#include "ops/convolution/result_layout.h"

namespace rush::composite {
namespace {

std::optional<Tensor> optional_of(const Tensor& tensor) {
  return tensor.defined() ? std::optional(tensor) : std::nullopt;
}

Tensor padded(const Tensor& input, const ChainLayer& layer, double value) {
  const auto [top, left] = layer.padding_before;
  const auto [bottom, right] = layer.padding_after;
  return constant_pad_nd(input, {left, right, top, bottom}, value);
}

Tensor apply_pooling(const Tensor& input, const ChainLayer& layer) {
  const ConvolutionWindow window = layer.window();
  const Tensor images = padded(input, layer, -std::numeric_limits<double>::infinity());
  return in_layout(
      max_pool2d(images, window.weight_sizes.slice(2), window.stride, 0, window.dilation), true);
}

Tensor apply_convolution(const Tensor& input, const ChainLayer& layer, const Tensor& packed,
                         const Tensor& bias, const Tensor& residual) {
  const ConvolutionWindow window = layer.window();
  const bool is_even = layer.padding_before == layer.padding_after;
  const DimVector padding = is_even ? DimVector(window.padding) : DimVector{0, 0};
  return _packed_convolution(is_even ? input : padded(input, layer, 0), packed, window.weight_sizes,
                             optional_of(bias), optional_of(residual), window.stride, padding,
                             window.dilation, false, 0, layer.groups, layer.activation, layer.alpha,
                             layer.beta);
}

}  // namespace

std::tuple<Tensor, Tensor> _convolution_chain(const Tensor& input, TensorList packed,
                                              TensorList biases, const Tensor& residual,
                                              IntArrayRef layers, ArrayRef<double> parameters,
                                              bool wants_means) {
  const ChainLayers chain(layers, parameters);
  chain.check_counts(packed.size(), biases.size());
  Tensor images = input;
  for (size_t i = 0; i < chain.size(); ++i) {
    const Tensor addend = i + 1 == chain.size() ? residual : Tensor();
    images = packed[i].defined() ? apply_convolution(images, chain[i], packed[i], biases[i], addend)
                                 : apply_pooling(images, chain[i]);
  }
  return {images, (wants_means ? images : images.narrow(0, 0, 0)).mean({2, 3}, true)};
}

Tensor _rescaled_convolution(const Tensor& input, const Tensor& scale, const Tensor& shift,
                             bool rectifies, const Tensor& packed, int64_t out_channels,
                             const Tensor& bias, const Tensor& residual, int64_t activation,
                             double alpha, double beta) {
  Tensor images = input.mul(scale);
  if (shift.defined()) images = images.add(shift.unsqueeze(1).unsqueeze(2));
  const ChainLayer layer{.weight_size = {out_channels, input.size(1), 1, 1},
                         .activation = activation,
                         .alpha = alpha,
                         .beta = beta};
  return apply_convolution(rectifies ? images.relu() : images, layer, packed, bias, residual);
}

}  // namespace rush::composite
