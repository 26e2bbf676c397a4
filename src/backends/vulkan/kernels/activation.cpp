#include <numbers>

#include "backends/vulkan/kernels/pointwise.h"
#include "kernels/_prelu_kernel.h"
#include "kernels/elu.h"
#include "kernels/elu_backward.h"
#include "kernels/gelu.h"
#include "kernels/gelu_backward.h"
#include "kernels/hardshrink.h"
#include "kernels/hardsigmoid.h"
#include "kernels/hardswish.h"
#include "kernels/hardswish_backward.h"
#include "kernels/hardtanh_backward.h"
#include "kernels/leaky_relu.h"
#include "kernels/leaky_relu_backward.h"
#include "kernels/log_sigmoid.h"
#include "kernels/mish.h"
#include "kernels/mish_backward.h"
#include "kernels/native_dropout_backward.h"
#include "kernels/relu.h"
#include "kernels/sigmoid.h"
#include "kernels/sigmoid_backward.h"
#include "kernels/silu.h"
#include "kernels/silu_backward.h"
#include "kernels/softplus.h"
#include "kernels/softplus_backward.h"
#include "kernels/softshrink.h"
#include "kernels/tanh_backward.h"
#include "kernels/threshold.h"
#include "kernels/threshold_backward.h"
#include "ops/activation/backward_conditions.h"

namespace rush::vulkan_backend {
namespace {

template <Activation kActivation>
constexpr int kStepOf = kActivate + static_cast<int>(kActivation);

constexpr double kDensityAtZero = 0.3989422804014327;

void gelu(const TensorBase& self, std::string_view approximate, const TensorBase& out) {
  if (approximate == "tanh") return pointwise<kStepOf<Activation::GeluTanh>>(self, out);
  pointwise<kStepOf<Activation::Gelu>>(self, out);
}

Term relu(const Term& x) { return maximum(x, 0); }

Term threshold(const Term& x, const Term& limit, const Term& value) {
  return where(x <= limit, value, x);
}

Term elu(const Term& x, const Term& alpha, const Term& scale, const Term& input_scale) {
  return scale * where(x > 0, x, alpha * Term(kExpm1, {x * input_scale}));
}

Term softplus(const Term& x, const Term& beta, const Term& limit) {
  const Term scaled = x * beta;
  return where(scaled > limit, x, log1p(exp(scaled)) / beta);
}

Term mish(const Term& x) { return x * tanh(log1p(exp(x))); }
Term log_sigmoid(const Term& x) { return minimum(x, 0) - log1p(exp(-abs(x))); }
Term hardsigmoid(const Term& x) { return clamp(x + 3, 0, 6) / 6; }
Term hardshrink(const Term& x, const Term& lambd) { return where(abs(x) <= lambd, 0, x); }
Term softshrink(const Term& x, const Term& lambd) { return x - clamp(x, -lambd, lambd); }

// Each gradient takes the result's, `g`, first.

Term through_threshold(const Term& g, const Term& x, const Term& limit) {
  return where(x <= limit, 0, g);
}

Term through_hardtanh(const Term& g, const Term& x, const Term& min, const Term& max) {
  return where(either(x <= min, x >= max), 0, g);
}

Term through_hardswish(const Term& g, const Term& x) {
  return where(x <= -3, 0, where(x < 3, g * (x / 3 + 0.5), g));
}

Term through_sigmoid(const Term& g, const Term& y) { return g * (y * (1 - y)); }
Term through_tanh(const Term& g, const Term& y) { return g * (1 - y * y); }

Term through_silu(const Term& g, const Term& x) {
  const Term gate = sigmoid(x);
  return g * gate * multiply_add(1, x, 1 - gate);
}

Term through_mish(const Term& g, const Term& x) {
  const Term gate = tanh(log1p(exp(x)));
  return g * multiply_add(gate, x * sigmoid(x), 1 - gate * gate);
}

Term through_softplus(const Term& g, const Term& x, const Term& beta, const Term& limit) {
  const Term scaled = x * beta;
  return where(scaled > limit, g, g * sigmoid(scaled));
}

Term through_gelu(const Term& g, const Term& x) {
  const Term probability = multiply_add(0.5, 0.5, Term(kErf, {x / std::numbers::sqrt2}));
  return g * multiply_add(probability, x * kDensityAtZero, exp(x * x / -2));
}

// The function is x sigmoid(a x + b x^3).
Term through_gelu_tanh(const Term& g, const Term& x) {
  constexpr double kA = 4 * kDensityAtZero;
  constexpr double kB = 0.044715 * kA;
  const Term square = x * x;
  const Term gate = sigmoid(x * multiply_add(kA, kB, square));
  return g * multiply_add(gate, x * gate * (1 - gate), multiply_add(kA, 3 * kB, square));
}

void gelu_backward(const TensorBase& g, const TensorBase& x, std::string_view approximate,
                   const TensorBase& out) {
  if (approximate == "tanh") return pointwise<through_gelu_tanh>(g, x, out);
  pointwise<through_gelu>(g, x, out);
}

Term through_leaky_relu(const Term& g, const Term& x, const Term& slope) {
  return where(x > 0, g, g * slope);
}

void leaky_relu_backward(const TensorBase& g, const TensorBase& x, const Scalar& slope,
                         bool /*is_result*/, const TensorBase& out) {
  pointwise<through_leaky_relu>(g, x, slope, out);
}

void elu_backward(const TensorBase& g, const Scalar& alpha, const Scalar& scale, const Scalar& rate,
                  bool is_result, const TensorBase& x_or_result, const TensorBase& out) {
  const Term x = operand(x_or_result, out.dtype());
  const double depth = alpha.toDouble() * scale.toDouble();
  const Term below = (is_result ? x + depth : exp(x * rate) * depth) * rate;
  give(out, operand(g, out.dtype()) * where(x <= 0, below, scale));
}

// A dropped NaN or infinity still gives NaN.
void dropout_backward(const TensorBase& g, const TensorBase& mask, double scale,
                      const TensorBase& out) {
  give(out, operand(g, out.dtype()) * where(mask, operand(Scalar(scale), out.dtype()), 0));
}

}  // namespace

void register_activation_kernels() {
  using namespace formulas;

  kernels::relu.set(kVulkan, pointwise<relu>);
  kernels::threshold.set(kVulkan, pointwise<threshold>);
  kernels::leaky_relu.set(kVulkan, pointwise<kStepOf<Activation::LeakyRelu>>);
  kernels::_prelu_kernel.set(kVulkan, pointwise<kStepOf<Activation::LeakyRelu>>);
  kernels::elu.set(kVulkan, pointwise<elu>);
  kernels::gelu.set(kVulkan, gelu);
  kernels::sigmoid.set(kVulkan, pointwise<kStepOf<Activation::Sigmoid>>);
  kernels::silu.set(kVulkan, pointwise<kStepOf<Activation::Silu>>);
  kernels::softplus.set(kVulkan, pointwise<softplus>);
  kernels::mish.set(kVulkan, pointwise<mish>);
  kernels::log_sigmoid.set(kVulkan, pointwise<log_sigmoid>);
  kernels::hardsigmoid.set(kVulkan, pointwise<hardsigmoid>);
  kernels::hardswish.set(kVulkan, pointwise<kStepOf<Activation::Hardswish>>);
  kernels::hardshrink.set(kVulkan, pointwise<hardshrink>);
  kernels::softshrink.set(kVulkan, pointwise<softshrink>);
  kernels::threshold_backward.set(kVulkan, pointwise<through_threshold>, are_floating);
  kernels::hardtanh_backward.set(kVulkan, pointwise<through_hardtanh>, are_floating);
  kernels::hardswish_backward.set(kVulkan, pointwise<through_hardswish>, are_floating);
  kernels::sigmoid_backward.set(kVulkan, pointwise<through_sigmoid>, are_floating);
  kernels::tanh_backward.set(kVulkan, pointwise<through_tanh>, are_floating);
  kernels::silu_backward.set(kVulkan, pointwise<through_silu>, are_floating);
  kernels::mish_backward.set(kVulkan, pointwise<through_mish>, are_floating);
  kernels::softplus_backward.set(kVulkan, pointwise<through_softplus>, are_floating);
  kernels::leaky_relu_backward.set(kVulkan, leaky_relu_backward, accepts_leaky_relu);
  kernels::elu_backward.set(kVulkan, elu_backward, accepts_elu);
  kernels::gelu_backward.set(kVulkan, gelu_backward, accepts_gelu);
  kernels::native_dropout_backward.set(kVulkan, dropout_backward, accepts_dropout);
}

}  // namespace rush::vulkan_backend
