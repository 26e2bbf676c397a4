// The kernels take dense operands. These make them so.

#include <optional>

#include "internal_ops/_narrow_convolution.h"
#include "internal_ops/_narrow_linear.h"
#include "internal_ops/_widen.h"
#include "ops/convolution/window.h"

namespace rush::composite {
namespace {

std::optional<Tensor> dense_bias(const Tensor& bias) {
  return bias.defined() ? std::optional(bias.contiguous()) : std::nullopt;
}

Tensor channels_last(const Tensor& images) {
  return images.movedim(1, -1).contiguous().movedim(-1, 1);
}

}  // namespace

Tensor _narrow_linear(const Tensor& input, const Tensor& packed, int64_t format,
                      int64_t out_features, const Tensor& bias, const Tensor& residual,
                      int64_t activation, double alpha, double beta) {
  std::optional<Tensor> addend;
  if (residual.defined()) {
    DimVector sizes = input.sizes();
    if (!sizes.empty()) sizes.back() = out_features;
    addend = residual.expand(sizes).contiguous();
  }
  return rush::_narrow_linear(input.contiguous(), packed, format, out_features, dense_bias(bias),
                              addend, activation, alpha, beta);
}

Tensor _narrow_convolution(const Tensor& input, const Tensor& packed, int64_t format,
                           IntArrayRef weight_size, const Tensor& bias, const Tensor& residual,
                           IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation,
                           int64_t activation, double alpha, double beta) {
  const TensorSpec result =
      convolution_result(input, bias, {weight_size, stride, padding, dilation, false, {}}, kFloat);
  std::optional<Tensor> addend;
  if (residual.defined()) addend = channels_last(residual.expand(result.sizes));
  return rush::_narrow_convolution(channels_last(input), packed, format, weight_size,
                                   dense_bias(bias), addend, stride, padding, dilation, activation,
                                   alpha, beta);
}

Tensor _widen(const Tensor& self) { return self.to(kFloat, false, true); }

}  // namespace rush::composite
