#include "ops/convolution/result_layout.h"

#include "core/shape.h"
#include "internal_ops/_real_convolution.h"

namespace rush {

bool goes_to_onednn(const Tensor& input, const Tensor& weight, const ConvolutionWindow& window) {
  constexpr int64_t kLargestOwnInput = 20480;  // Counted over the first four dimensions.
  for (int64_t axis = 0; axis < window.rank() && window.transposed; ++axis) {
    if (along(window.output_padding, axis) >= along(window.stride, axis)) return false;
  }
  if (input.dtype() != kFloat) return input.dtype() == kBFloat16;
  const bool has_wide_window = weight.dim() > 3 && weight.size(-1) > 3 && weight.size(-2) > 3;
  const int64_t size = input.dim() == 5 ? checked_numel(input.sizes().slice(0, 4)) : input.numel();
  return window.groups > 1 || has_wide_window || input.size(0) > 1 || size > kLargestOwnInput;
}

// PyTorch makes a 1-d input contiguous, and then treats both tensors as images of height 1.
bool wants_channels_last(const Tensor& input, const Tensor& weight,
                         const ConvolutionWindow& window) {
  if (input.dim() == 5 && !goes_to_onednn(input, weight, window)) return false;
  const auto suggests = [](const Tensor& tensor) {
    const Tensor image = tensor.dim() == 3 ? tensor.unsqueeze(2) : tensor;
    return image.suggest_memory_format() != MemoryFormat::Contiguous;
  };
  return suggests(weight) || ((input.dim() > 3 || input.is_contiguous()) && suggests(input));
}

Tensor in_layout(const Tensor& tensor, bool channels_last) {
  const IntArrayRef sizes = tensor.sizes();
  const DimVector strides =
      channels_last ? channels_last_strides_of(sizes) : contiguous_strides(sizes);
  if (tensor.strides() == IntArrayRef(strides)) return tensor;
  if (channels_last) return tensor.movedim(1, -1).contiguous().movedim(-1, 1);
  // The view gives dimensions of size 1 their usual strides, so that they suggest no other format.
  return tensor.contiguous().flatten().view(sizes);
}

Tensor convolve_in_layout(const Tensor& input, const Tensor& weight, const Tensor& bias,
                          const ConvolutionWindow& window, bool channels_last) {
  const ScalarType dtype = input.dtype();
  const ScalarType working = isIntegralType(dtype, /*include_bool=*/false) ? kLong : dtype;
  const Tensor result =
      _real_convolution(input.to(working), weight.to(working),
                        bias.defined() ? std::optional(bias.to(working)) : std::nullopt,
                        window.stride, window.padding, window.dilation, window.transposed,
                        window.output_padding, window.groups, channels_last);
  return working == dtype ? result : in_layout(result.to(dtype), channels_last);
}

}  // namespace rush
