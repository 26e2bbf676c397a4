#include <rushlight/ops/complex.h>
#include <rushlight/ops/constant_pad_nd.h>
#include <rushlight/ops/convolution.h>
#include <rushlight/ops/imag.h>
#include <rushlight/ops/real.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "core/shape.h"
#include "core/text.h"
#include "internal_ops/_packed_convolution.h"
#include "internal_ops/_real_convolution.h"
#include "ops/convolution/result_layout.h"
#include "ops/convolution/window.h"

namespace rush::composite {
namespace {

std::optional<Tensor> if_defined(const Tensor& tensor) {
  return tensor.defined() ? std::optional(tensor) : std::nullopt;
}

void check_ranks(const Tensor& input, const Tensor& weight, int64_t rank) {
  check(input.dim() == rank + 1 || input.dim() == rank + 2,
        "input must have {} dimensions, or {} without a batch, but has sizes {}", rank + 2,
        rank + 1, input.sizes());
  check(weight.dim() == rank + 2, "weight must have {} dimensions, but has sizes {}", rank + 2,
        weight.sizes());
}

// With `rank` spatial dimensions, and with or without a batch.
Tensor convolve(int64_t rank, const Tensor& input, const Tensor& weight, const Tensor& bias,
                const ConvolutionWindow& window) {
  check_ranks(input, weight, rank);
  if (input.dim() == rank + 1)
    return convolve(rank, input.unsqueeze(0), weight, bias, window).squeeze(0);
  return rush::convolution(input, weight, if_defined(bias), window.stride, window.padding,
                           window.dilation, window.transposed, window.output_padding,
                           window.groups);
}

// With three real convolutions in place of four, as Gauss multiplied complex numbers.
Tensor convolve_complex(const Tensor& input, const Tensor& weight, const Tensor& bias,
                        const ConvolutionWindow& window) {
  const auto convolve_real = [&](const Tensor& x, const Tensor& w) {
    return rush::convolution(x, w, std::nullopt, window.stride, window.padding, window.dilation,
                             window.transposed, window.output_padding, window.groups);
  };
  const Tensor reals = convolve_real(real(input), real(weight));
  const Tensor imaginaries = convolve_real(imag(input), imag(weight));
  const Tensor sums = convolve_real(real(input) + imag(input), real(weight) + imag(weight));
  const Tensor result = complex(reals - imaginaries, sums - reals - imaginaries);
  check_per_channel("bias", bias, window, input.dtype());
  if (bias.defined()) result.movedim(1, -1).add_(bias);
  return result;
}

Tensor convolve_padded(int64_t rank, const Tensor& input, const Tensor& weight, const Tensor& bias,
                       std::string_view mode, ConvolutionWindow window) {
  if (mode != "same" && mode != "valid") {
    fail("padding must be \"same\", \"valid\" or numbers, but is {}", rush::quoted(mode));
  }
  check_ranks(input, weight, rank);
  DimVector padding(rank);
  DimVector extra(2 * rank);
  if (mode == "same") {
    for (const int64_t stride : window.stride) {
      check(stride == 1, "padding \"same\" needs a stride of 1, but it is {}", window.stride);
    }
    check(window.dilation.size() == 1 || window.dilation.size() == padding.size(),
          "dilation must hold one value, or one for each of the {} spatial dimensions, but is {}",
          rank, window.dilation);
    for (int64_t axis = 0; axis < rank; ++axis) {
      const int64_t total =
          checked_numel({along(window.dilation, axis), weight.size(axis + 2) - 1});
      padding[axis] = total / 2;
      // An odd element goes at the end. This list starts with the last dimension.
      extra[2 * (rank - axis) - 1] = total % 2;
    }
  }
  window.padding = padding;
  const bool is_even = extra == DimVector(2 * rank);
  return convolve(rank, is_even ? input : constant_pad_nd(input, extra), weight, bias, window);
}

}  // namespace

Tensor convolution(const Tensor& input, const Tensor& weight, const Tensor& bias,
                   IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation, bool transposed,
                   IntArrayRef output_padding, int64_t groups) {
  const ScalarType dtype = input.dtype();
  check(weight.dtype() == dtype, "input is {}, but weight is {}. Convert one with to()", dtype,
        weight.dtype());
  if (bias.defined()) {
    check(bias.dtype() == dtype, "input is {}, but bias is {}. Convert one with to()", dtype,
          bias.dtype());
  }
  const ConvolutionWindow window{weight.sizes(), stride,         padding, dilation,
                                 transposed,     output_padding, groups};
  if (input.is_complex()) return convolve_complex(input, weight, bias, window);
  // The layout must not be worked out from arguments that are wrong.
  convolution_result(input, bias, window, dtype);
  const Tensor result =
      convolve_in_layout(input, weight, bias, window, wants_channels_last(input, weight, window));
  check(result.numel() > 0 || input.numel() == 0 || goes_to_onednn(input, weight, window),
        "the result would have sizes {}. Use less padding than {}", result.sizes(), padding);
  return result;
}

Tensor _convolution(const Tensor& input, const Tensor& weight, const Tensor& bias,
                    IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation, bool transposed,
                    IntArrayRef output_padding, int64_t groups, bool /*benchmark*/,
                    bool /*deterministic*/, bool /*cudnn_enabled*/, bool /*allow_tf32*/) {
  return rush::convolution(input, weight, if_defined(bias), stride, padding, dilation, transposed,
                           output_padding, groups);
}

Tensor conv1d(const Tensor& input, const Tensor& weight, const Tensor& bias, IntArrayRef stride,
              IntArrayRef padding, IntArrayRef dilation, int64_t groups) {
  return convolve(1, input, weight, bias,
                  {.stride = stride, .padding = padding, .dilation = dilation, .groups = groups});
}

Tensor conv2d(const Tensor& input, const Tensor& weight, const Tensor& bias, IntArrayRef stride,
              IntArrayRef padding, IntArrayRef dilation, int64_t groups) {
  return convolve(2, input, weight, bias,
                  {.stride = stride, .padding = padding, .dilation = dilation, .groups = groups});
}

Tensor conv3d(const Tensor& input, const Tensor& weight, const Tensor& bias, IntArrayRef stride,
              IntArrayRef padding, IntArrayRef dilation, int64_t groups) {
  return convolve(3, input, weight, bias,
                  {.stride = stride, .padding = padding, .dilation = dilation, .groups = groups});
}

Tensor conv1d(const Tensor& input, const Tensor& weight, const Tensor& bias, IntArrayRef stride,
              std::string_view padding, IntArrayRef dilation, int64_t groups) {
  return convolve_padded(1, input, weight, bias, padding,
                         {.stride = stride, .dilation = dilation, .groups = groups});
}

Tensor conv2d(const Tensor& input, const Tensor& weight, const Tensor& bias, IntArrayRef stride,
              std::string_view padding, IntArrayRef dilation, int64_t groups) {
  return convolve_padded(2, input, weight, bias, padding,
                         {.stride = stride, .dilation = dilation, .groups = groups});
}

Tensor conv3d(const Tensor& input, const Tensor& weight, const Tensor& bias, IntArrayRef stride,
              std::string_view padding, IntArrayRef dilation, int64_t groups) {
  return convolve_padded(3, input, weight, bias, padding,
                         {.stride = stride, .dilation = dilation, .groups = groups});
}

Tensor _convolution_mode(const Tensor& input, const Tensor& weight, const Tensor& bias,
                         IntArrayRef stride, std::string_view padding, IntArrayRef dilation,
                         int64_t groups) {
  check(weight.dim() >= 3 && input.dim() == weight.dim(),
        "input and weight must have as many dimensions, at least 3, but have sizes {} and {}",
        input.sizes(), weight.sizes());
  return convolve_padded(weight.dim() - 2, input, weight, bias, padding,
                         {.stride = stride, .dilation = dilation, .groups = groups});
}

Tensor conv_transpose1d(const Tensor& input, const Tensor& weight, const Tensor& bias,
                        IntArrayRef stride, IntArrayRef padding, IntArrayRef output_padding,
                        int64_t groups, IntArrayRef dilation) {
  return convolve(1, input, weight, bias,
                  {{}, stride, padding, dilation, true, output_padding, groups});
}

Tensor conv_transpose2d(const Tensor& input, const Tensor& weight, const Tensor& bias,
                        IntArrayRef stride, IntArrayRef padding, IntArrayRef output_padding,
                        int64_t groups, IntArrayRef dilation) {
  return convolve(2, input, weight, bias,
                  {{}, stride, padding, dilation, true, output_padding, groups});
}

Tensor conv_transpose3d(const Tensor& input, const Tensor& weight, const Tensor& bias,
                        IntArrayRef stride, IntArrayRef padding, IntArrayRef output_padding,
                        int64_t groups, IntArrayRef dilation) {
  return convolve(3, input, weight, bias,
                  {{}, stride, padding, dilation, true, output_padding, groups});
}

Tensor conv_tbc(const Tensor& self, const Tensor& weight, const Tensor& bias, int64_t pad) {
  check(self.dim() == 3 && weight.dim() == 3,
        "expected sizes [time, batch, inputs] and [taps, inputs, outputs], but got {} and {}",
        self.sizes(), weight.sizes());
  return composite::conv1d(self.movedim(0, -1), weight.transpose(0, 2), bias, 1, pad, 1, 1)
      .movedim(-1, 0)
      .contiguous();
}

Tensor _real_convolution(const Tensor& input, const Tensor& weight, const Tensor& bias,
                         IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation,
                         bool transposed, IntArrayRef output_padding, int64_t groups,
                         bool channels_last) {
  const ScalarType dtype = input.dtype();
  check<NotImplementedError>(dtype == kHalf || dtype == kBFloat16,
                             "cannot convolve {} tensors on {}. Convert them with to()", dtype,
                             input.device());
  const Tensor result = rush::_real_convolution(
      input.to(kFloat), weight.to(kFloat),
      bias.defined() ? std::optional(bias.to(kFloat)) : std::nullopt, stride, padding, dilation,
      transposed, output_padding, groups, channels_last);
  return in_layout(result.to(dtype), channels_last);
}

// A kernel declines only arguments whose strides it cannot follow, so these copies satisfy it.
Tensor _packed_convolution(const Tensor& input, const Tensor& packed, IntArrayRef weight_size,
                           const Tensor& bias, const Tensor& residual, IntArrayRef stride,
                           IntArrayRef padding, IntArrayRef dilation, bool transposed,
                           IntArrayRef output_padding, int64_t groups, int64_t activation,
                           double alpha, double beta) {
  std::optional<Tensor> addend;
  if (residual.defined()) {
    const DimVector sizes =
        convolution_result(
            input, bias,
            {weight_size, stride, padding, dilation, transposed, output_padding, groups}, kFloat)
            .sizes;
    addend = in_layout(residual.expand(sizes), true);
  }
  return rush::_packed_convolution(
      input, packed, weight_size, if_defined(bias.defined() ? bias.contiguous() : bias), addend,
      stride, padding, dilation, transposed, output_padding, groups, activation, alpha, beta);
}

}  // namespace rush::composite
