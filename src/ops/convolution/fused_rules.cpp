#include <array>

#include "core/check.h"
#include "ops/convolution/chain_layer.h"
#include "ops/matmul/check_epilogue.h"

namespace rush::rules {
namespace {

void check_packed(const TensorBase& packed) {
  check(packed.dtype() == kFloat && packed.dim() == 2 && packed.is_contiguous(),
        "packed must come from _pack_convolution_weight");
}

}  // namespace

std::array<TensorSpec, 2> _convolution_chain(const TensorBase& input, ArrayRef<TensorBase> packed,
                                             ArrayRef<TensorBase> biases,
                                             const TensorBase& residual, IntArrayRef layers,
                                             ArrayRef<double> parameters, bool wants_means) {
  const ChainLayers chain(layers, parameters);
  chain.check_counts(packed.size(), biases.size());
  check(input.dtype() == kFloat, "input must be float32, but is {}", input.dtype());
  TensorSpec result{.sizes = input.sizes(), .dtype = kFloat};
  for (size_t i = 0; i < chain.size(); ++i) {
    const ChainLayer& layer = chain[i];
    const TensorBase addend = i + 1 == chain.size() ? residual : TensorBase();
    result.sizes = layer.result_sizes(result.sizes);
    check_per_channel("bias", biases[i], layer.window(), kFloat);
    check_epilogue(result, biases[i], addend, layer.activation);
    if (packed[i].defined()) {
      check_packed(packed[i]);
      continue;
    }
    check(layer.weight_size[0] == layer.groups && layer.weight_size[1] == 1,
          "max pooling keeps each channel apart, so it must have a group for each");
    check(!biases[i].defined() && !addend.defined() && layer.activation == 0,
          "max pooling takes no bias, residual or activation");
  }
  result.strides = channels_last_strides_of(result.sizes);
  const DimVector means{wants_means ? result.sizes[0] : 0, result.sizes[1], 1, 1};
  return {result, TensorSpec::contiguous(means, kFloat)};
}

TensorSpec _rescaled_convolution(const TensorBase& input, const TensorBase& scale,
                                 const TensorBase& shift, bool /*rectifies*/,
                                 const TensorBase& packed, int64_t out_channels,
                                 const TensorBase& bias, const TensorBase& residual,
                                 int64_t activation, double /*alpha*/, double /*beta*/) {
  check_packed(packed);
  check(input.dim() == 4, "input must have 4 dimensions, but has sizes {}", input.sizes());
  const int64_t channels = input.size(1);
  const bool scale_fits = scale.dim() == 4 &&
                          (scale.size(0) == 1 || scale.size(0) == input.size(0)) &&
                          scale.sizes().slice(1) == IntArrayRef({channels, 1, 1});
  check(scale_fits && scale.dtype() == kFloat,
        "scale must hold a float32 for each channel of an input of sizes {}, but is {} of sizes {}",
        input.sizes(), scale.dtype(), scale.sizes());
  if (shift.defined()) {
    check(shift.dim() == 1 && shift.size(0) == channels && shift.dtype() == kFloat,
          "shift must hold a float32 for each of the {} channels, but is {} of sizes {}", channels,
          shift.dtype(), shift.sizes());
  }
  const ChainLayer layer{.weight_size = {out_channels, channels, 1, 1}};
  TensorSpec result = convolution_result(input, bias, layer.window(), kFloat);
  check_epilogue(result, bias, residual, activation);
  return result;
}

}  // namespace rush::rules
