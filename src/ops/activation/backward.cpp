#include <limits>
#include <numbers>

#include <rushlight/ops/cat.h>
#include <rushlight/ops/conj.h>
#include <rushlight/ops/softplus.h>
#include <rushlight/ops/where.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "core/shape.h"
#include "core/text.h"
#include "core/type_promotion.h"
#include "core/visit_dtype.h"
#include "ops/pointwise/pointwise_spec.h"

namespace rush::composite {
namespace {

// `formula(gradient, x)`, which sees half types as float32 so that the result is rounded once.
template <class Formula>
Tensor backward(const Tensor& gradient, const Tensor& x, Formula formula) {
  const ScalarType dtype = require_floating_or_complex(promoted_dtype(gradient, x));
  return formula(gradient.to(compute_dtype(dtype)), x.to(compute_dtype(dtype))).to(dtype);
}

// The chain rule, for a function whose derivative at x is `slope(x)`.
template <class Slope>
Tensor chain(const Tensor& gradient, const Tensor& x, Slope slope) {
  return backward(gradient, x, [&](const Tensor& wide_gradient, const Tensor& wide_x) {
    return wide_gradient * rush::conj(slope(wide_x));
  });
}

// Stops the gradient where a function of `x` is flat.
Tensor unless(const Tensor& is_flat, const Tensor& gradient, const Tensor& x) {
  return rush::where(is_flat, 0, gradient).to(promoted_dtype(gradient, x));
}

Tensor gelu_slope(const Tensor& x) {
  constexpr double kDensityAtZero = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  return (x / -std::numbers::sqrt2).erfc() / 2 + x * (x.square() / -2).exp() * kDensityAtZero;
}

Tensor gelu_tanh_slope(const Tensor& x) {
  constexpr double kScale = std::numbers::inv_sqrtpi * std::numbers::sqrt2;
  constexpr double kCubic = 0.044715;
  const Tensor t = (kScale * (x + kCubic * x.pow(3))).tanh();
  return (1 + t + x * (1 - t.square()) * kScale * (1 + 3 * kCubic * x.square())) / 2;
}

}  // namespace

Tensor threshold_backward(const Tensor& grad_output, const Tensor& self, const Scalar& threshold) {
  return unless(self <= threshold, grad_output, self);
}

Tensor hardtanh_backward(const Tensor& grad_output, const Tensor& self, const Scalar& min_val,
                         const Scalar& max_val) {
  return unless((self <= min_val) | (self >= max_val), grad_output, self);
}

Tensor hardshrink_backward(const Tensor& grad_out, const Tensor& self, const Scalar& lambd) {
  return unless(self.abs() <= lambd, grad_out, self);
}

Tensor softshrink_backward(const Tensor& grad_output, const Tensor& self, const Scalar& lambd) {
  return unless(self.abs() <= lambd, grad_output, self);
}

Tensor hardsigmoid_backward(const Tensor& grad_output, const Tensor& self) {
  return unless(~(self.abs() < 3), grad_output / 6, self);
}

Tensor hardswish_backward(const Tensor& grad_output, const Tensor& self) {
  return backward(grad_output, self, [](const Tensor& gradient, const Tensor& x) {
    return rush::where(x <= -3, 0, rush::where(x < 3, gradient * (x / 3 + 0.5), gradient));
  });
}

Tensor leaky_relu_backward(const Tensor& grad_output, const Tensor& self,
                           const Scalar& negative_slope, bool self_is_result) {
  check(!self_is_result || negative_slope.toDouble() >= 0,
        "with the slope {}, the result does not tell the input's sign. Pass the input.",
        negative_slope);
  return backward(grad_output, self, [&](const Tensor& gradient, const Tensor& x) {
    return rush::where(x > 0, gradient, gradient * negative_slope);
  });
}

std::tuple<Tensor, Tensor> _prelu_kernel_backward(const Tensor& grad_output, const Tensor& self,
                                                  const Tensor& weight) {
  const Tensor is_positive = self > 0;
  return {rush::where(is_positive, grad_output, grad_output * weight),
          rush::where(is_positive, 0, grad_output * self)};
}

Tensor elu_backward(const Tensor& grad_output, const Scalar& alpha, const Scalar& scale,
                    const Scalar& input_scale, bool is_result, const Tensor& self_or_result) {
  check(!is_result || alpha.toDouble() >= 0,
        "with alpha {}, the result does not tell the input's sign. Pass the input.", alpha);
  const double depth = alpha.toDouble() * scale.toDouble();
  return chain(grad_output, self_or_result, [&](const Tensor& x) {
    const Tensor is_curved = x <= 0;
    // An overflow in the discarded branch would make the second derivative NaN.
    const Tensor height =
        is_result ? x + depth : (rush::where(is_curved, x, 0) * input_scale).exp() * depth;
    return rush::where(is_curved, height * input_scale, scale);
  });
}

Tensor gelu_backward(const Tensor& grad_output, const Tensor& self, std::string_view approximate) {
  if (approximate != "none" && approximate != "tanh") {
    fail(R"(approximate must be "none" or "tanh", but got {})", rush::quoted(approximate));
  }
  return chain(grad_output, self, approximate == "tanh" ? gelu_tanh_slope : gelu_slope);
}

Tensor sigmoid_backward(const Tensor& grad_output, const Tensor& output) {
  return chain(grad_output, output, [](const Tensor& y) { return y * (1 - y); });
}

Tensor tanh_backward(const Tensor& grad_output, const Tensor& output) {
  return chain(grad_output, output, [](const Tensor& y) { return 1 - y.square(); });
}

Tensor silu_backward(const Tensor& grad_output, const Tensor& self) {
  return chain(grad_output, self, [](const Tensor& x) {
    const Tensor gate = x.sigmoid();
    return gate * (1 + x * (1 - gate));
  });
}

Tensor mish_backward(const Tensor& grad_output, const Tensor& self) {
  return chain(grad_output, self, [](const Tensor& x) {
    const Tensor gate = rush::softplus(x).tanh();
    return gate + x * x.sigmoid() * (1 - gate.square());
  });
}

Tensor softplus_backward(const Tensor& grad_output, const Tensor& self, const Scalar& beta,
                         const Scalar& threshold) {
  return chain(grad_output, self, [&](const Tensor& x) {
    const Tensor scaled = x * beta;
    return rush::where(scaled > threshold, 1, scaled.sigmoid());
  });
}

Tensor log_sigmoid_backward(const Tensor& grad_output, const Tensor& self,
                            const Tensor& /*buffer*/) {
  return chain(grad_output, self, [](const Tensor& x) { return (-x).sigmoid(); });
}

Tensor logit_backward(const Tensor& grad_output, const Tensor& self, std::optional<double> eps) {
  // Outside its domain the function is flat if it clamps, and otherwise undefined.
  const bool clamps = eps.has_value() && *eps >= 0;
  const double margin = clamps ? *eps : 0;
  const double outside = clamps ? 0 : std::numeric_limits<double>::quiet_NaN();
  return backward(grad_output, self, [&](const Tensor& gradient, const Tensor& p) {
    return rush::where((p < margin) | (p > 1 - margin), outside, gradient / (p * (1 - p)));
  });
}

Tensor glu_backward(const Tensor& grad_output, const Tensor& self, int64_t dim) {
  check(self.dim() > 0 && self.size(dim) % 2 == 0,
        "dimension {} must have an even size, but the input has sizes {}", dim, self.sizes());
  const int64_t half = self.size(dim) / 2;
  const IntArrayRef sizes = grad_output.sizes();
  check(grad_output.dtype() == self.dtype() &&
            broadcasts_to(sizes, self.narrow(dim, 0, half).sizes()),
        "a {} gradient of sizes {} does not suit a {} input of sizes {}", grad_output.dtype(),
        sizes, self.dtype(), self.sizes());
  return backward(grad_output, self, [&](const Tensor& gradient, const Tensor& x) {
    const Tensor gate = x.narrow(dim, half, half).sigmoid();
    const Tensor passed = gate * gradient;
    return rush::cat({passed, passed * x.narrow(dim, 0, half) * (1 - gate)}, dim).contiguous();
  });
}

}  // namespace rush::composite
