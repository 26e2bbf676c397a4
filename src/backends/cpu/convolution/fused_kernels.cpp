// The kernels of the operators that join a convolution with its neighbours.

#include "backends/cpu/convolution/chain.h"
#include "backends/cpu/convolution/rescaled.h"
#include "backends/cpu/convolution/tensors.h"
#include "backends/cpu/gemm/fused_finish.h"
#include "backends/cpu/pixel_pitch.h"
#include "dispatch/kernel_freedoms.h"
#include "kernels/_convolution_chain.h"
#include "kernels/_rescaled_convolution.h"
#include "ops/convolution/chain_layer.h"

namespace rush::cpu {
namespace {

TensorSpec channels_last(const DimVector& sizes) {
  return {sizes, channels_last_strides_of(sizes), kFloat};
}

// Whether all the pixels of all the images are the evenly spaced rows of one matrix.
bool is_pixel_matrix(const TensorBase& images) {
  int64_t stride = images.stride(3);
  for (const int64_t dim : {3, 2, 0}) {
    if (images.size(dim) > 1 && images.stride(dim) != stride) return false;
    stride *= images.size(dim);
  }
  return images.stride(1) == 1;
}

// The layers of a chain, for an input of some sizes.
struct SizedLayers {
  SizedLayers(IntArrayRef input, IntArrayRef numbers, ArrayRef<double> parameters)
      : layers(numbers, parameters), result(input) {
    for (size_t i = 0; i < layers.size(); ++i) {
      const DimVector before = result;
      result = layers[i].result_sizes(before);
      shapes[i] = shape_of(layers[i].window(), before, result);
    }
  }

  bool has_back() const { return layers.size() > 1 && layers[layers.size() - 1].is_pointwise(); }
  size_t middle() const { return layers.size() - (has_back() ? 2 : 1); }

  ChainLayers layers;
  ConvolutionShape shapes[ChainLayers::kMost];
  DimVector result;
};

bool accepts_chain(const TensorBase& input, ArrayRef<TensorBase> packed,
                   ArrayRef<TensorBase> biases, const TensorBase& residual, IntArrayRef layers,
                   ArrayRef<double> parameters, bool wants_means) {
  const SizedLayers sized(input.sizes(), layers, parameters);
  if (input.numel() == 0 || !lies_as_result(residual, channels_last(sized.result))) return false;
  for (size_t i = 0; i < sized.layers.size(); ++i) {
    if (!is_plain_bias(biases[i], sized.layers[i].weight_size[0])) return false;
  }
  if (packed.size() == 1 && packed[0].defined() && !wants_means) return true;
  const size_t middle = sized.middle();
  for (size_t i = 0; i < packed.size(); ++i) {
    const bool is_direct = packed[i].defined() && packed[i].size(0) == 1;
    if (i != middle && !is_direct) return false;
  }
  return can_slide(sized.shapes[middle]) &&
         (middle == 1 || (middle == 0 && input.stride(1) == 1)) &&
         !(wants_means && sized.has_back());
}

void convolution_chain(const TensorBase& input, ArrayRef<TensorBase> packed,
                       ArrayRef<TensorBase> biases, const TensorBase& residual, IntArrayRef layers,
                       ArrayRef<double> parameters, bool wants_means, const TensorBase& out,
                       const TensorBase& means) {
  const SizedLayers sized(input.sizes(), layers, parameters);
  const auto finish_of = [&](size_t i) {
    const ChainLayer& layer = sized.layers[i];
    return fused_finish(biases[i], layer.activation, layer.alpha, layer.beta);
  };
  const auto weight_size = [&](size_t i) { return sized.layers[i].window().weight_sizes; };
  const auto layer_at = [&](size_t i) {
    PackedLayer layer{.shape = sized.shapes[i], .finish = finish_of(i)};
    if (packed[i].defined()) layer.packed = direct_weight(layer.shape, packed[i], weight_size(i));
    return layer;
  };
  Chain chain{.input = images_of<const float>(input),
              .out = images_of<float>(out),
              .addend = residual.defined() ? residual.data_ptr<float>() : nullptr,
              .means = wants_means ? means.data_ptr<float>() : nullptr};
  if (packed.size() == 1 && packed[0].defined() && !wants_means) {
    return convolve_packed({sized.shapes[0], chain.input, chain.out, chain.addend, finish_of(0)},
                           packed[0], weight_size(0));
  }
  const size_t middle = sized.middle();
  if (middle > 0) chain.front = layer_at(0);
  chain.middle = layer_at(middle);
  if (sized.has_back()) chain.back = layer_at(middle + 1);
  run_chain(chain);
}

bool accepts_rescaled(const TensorBase& input, const TensorBase& scale, const TensorBase& shift,
                      bool /*rectifies*/, const TensorBase& /*packed*/, int64_t out_channels,
                      const TensorBase& bias, const TensorBase& residual, int64_t /*activation*/,
                      double /*alpha*/, double /*beta*/) {
  const DimVector result{input.size(0), out_channels, input.size(2), input.size(3)};
  return input.numel() > 0 && is_pixel_matrix(input) && scale.stride(1) == 1 &&
         is_plain_bias(shift, input.size(1)) && is_plain_bias(bias, out_channels) &&
         lies_as_result(residual, channels_last(result));
}

// Gaps come only between rows, so vectors stay as they were accepted.
bool takes_strides(const Launch& launch) {
  const TensorBase& out = launch.outputs[0];
  return is_pixel_matrix(out) && lies_as_result(argument_of(launch, "residual").to_tensor(),
                                                {out.sizes(), out.strides(), kFloat});
}

bool chain_takes_strides(const Launch& launch) {
  const TensorBase& input = launch.arguments[0].to_tensor();
  const bool has_means = launch.outputs[1].defined() && launch.outputs[1].numel() > 0;
  const SizedLayers sized(input.sizes(), argument_of(launch, "layers").to_int_list(),
                          argument_of(launch, "parameters").to_double_list());
  // Only a front reads images whose channels are first.
  const bool reads_input = pixel_pitch(input) || (sized.middle() == 1 && input.is_contiguous());
  return takes_strides(launch) && reads_input && (!has_means || launch.outputs[1].is_contiguous());
}

bool rescaled_takes_strides(const Launch& launch) {
  return takes_strides(launch) && is_pixel_matrix(launch.arguments[0].to_tensor());
}

void rescaled_convolution(const TensorBase& input, const TensorBase& scale, const TensorBase& shift,
                          bool rectifies, const TensorBase& packed, int64_t out_channels,
                          const TensorBase& bias, const TensorBase& residual, int64_t activation,
                          double alpha, double beta, const TensorBase& out) {
  const ChainLayer layer{.weight_size = {out_channels, input.size(1), 1, 1}};
  const ConvolutionWindow window = layer.window();
  const ConvolutionShape shape = shape_of(window, input.sizes(), out.sizes());
  convolve_rescaled({.convolution = {shape, images_of<const float>(input), images_of<float>(out),
                                     residual.defined() ? residual.data_ptr<float>() : nullptr,
                                     fused_finish(bias, activation, alpha, beta)},
                     .packed = direct_weight(shape, packed, window.weight_sizes),
                     .rescaling = {scale.data_ptr<float>(),
                                   shift.defined() ? shift.data_ptr<float>() : nullptr, rectifies},
                     .scale_stride = scale.size(0) == 1 ? 0 : scale.stride(0)});
}

}  // namespace

void register_fused_convolution_kernels() {
  kernels::_convolution_chain.set(kCPU, convolution_chain, accepts_chain);
  kernels::_rescaled_convolution.set(kCPU, rescaled_convolution, accepts_rescaled);
  declare_freedoms(kernels::_convolution_chain, kCPU, {.takes_strides = chain_takes_strides});
  declare_freedoms(kernels::_rescaled_convolution, kCPU,
                   {.takes_strides = rescaled_takes_strides, .may_overwrite = "residual"});
}

}  // namespace rush::cpu
