#include "core/check.h"
#include "ops/convolution/window.h"
#include "ops/matmul/check_epilogue.h"

namespace rush::rules {

TensorSpec _real_convolution(const TensorBase& input, const TensorBase& weight,
                             const TensorBase& bias, IntArrayRef stride, IntArrayRef padding,
                             IntArrayRef dilation, bool transposed, IntArrayRef output_padding,
                             int64_t groups, bool channels_last) {
  const ScalarType dtype = weight.dtype();
  check(isFloatingType(dtype) || dtype == kLong,
        "cannot convolve {} tensors. Convert them with to()", dtype);
  const TensorSpec result = convolution_result(
      input, bias, {weight.sizes(), stride, padding, dilation, transposed, output_padding, groups},
      dtype);
  return channels_last ? result : TensorSpec::contiguous(result.sizes, dtype);
}

TensorSpec _convolution_weight_gradient(const TensorBase& grad_output, const TensorBase& input,
                                        IntArrayRef weight_size, IntArrayRef stride,
                                        IntArrayRef padding, IntArrayRef dilation, int64_t groups,
                                        bool channels_last) {
  const ScalarType dtype = grad_output.dtype();
  const DimVector whole =
      convolution_result(input, {}, {weight_size, stride, padding, dilation, false, {}, groups},
                         dtype)
          .sizes;
  bool fits = grad_output.dim() == input.dim();
  for (int64_t dim = 0; fits && dim < input.dim(); ++dim)
    fits = dim < 2 ? grad_output.size(dim) == whole[dim] : grad_output.size(dim) <= whole[dim];
  check(fits, "grad_output must have sizes {}, but has {}", whole, grad_output.sizes());
  if (!channels_last) return TensorSpec::contiguous(weight_size, dtype);
  return {weight_size, channels_last_strides_of(weight_size), dtype};
}

void _pack_convolution_weight(const TensorBase& weight, const TensorBase& scale, IntArrayRef stride,
                              IntArrayRef padding, IntArrayRef dilation, bool transposed,
                              int64_t groups, IntArrayRef /*typical_input_size*/) {
  const ConvolutionWindow window{weight.sizes(), stride, padding, dilation, transposed, {}, groups};
  check_window(window);
  check(weight.dtype() == kFloat, "weight must be float32, but is {}", weight.dtype());
  check_per_channel("scale", scale, window, kFloat);
}

TensorSpec _packed_convolution(const TensorBase& input, const TensorBase& packed,
                               IntArrayRef weight_size, const TensorBase& bias,
                               const TensorBase& residual, IntArrayRef stride, IntArrayRef padding,
                               IntArrayRef dilation, bool transposed, IntArrayRef output_padding,
                               int64_t groups, int64_t activation, double /*alpha*/,
                               double /*beta*/) {
  check(packed.is_contiguous(), "packed must come from _pack_convolution_weight");
  TensorSpec result = convolution_result(
      input, bias, {weight_size, stride, padding, dilation, transposed, output_padding, groups},
      kFloat);
  check_epilogue(result, bias, residual, activation);
  return result;
}

}  // namespace rush::rules
