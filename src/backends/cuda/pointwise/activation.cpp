#include <string_view>

#include "backends/cuda/pointwise/kernel.h"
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

namespace rush::cuda_backend {
namespace {

using namespace formulas;

void gelu(const TensorBase& self, std::string_view approximate, const TensorBase& out) {
  if (approximate == "tanh") return pointwise<GeluTanh>(self, out);
  pointwise<Gelu>(self, out);
}

void gelu_backward(const TensorBase& g, const TensorBase& x, std::string_view approximate,
                   const TensorBase& out) {
  if (approximate == "tanh") return pointwise<GeluTanhBackward>(g, x, out);
  pointwise<GeluBackward>(g, x, out);
}

void leaky_relu_backward(const TensorBase& g, const TensorBase& x, const Scalar& slope,
                         bool /*is_result*/, const TensorBase& out) {
  pointwise<LeakyReluBackward>(g, x, slope, out);
}

void elu_backward(const TensorBase& g, const Scalar& alpha, const Scalar& scale, const Scalar& rate,
                  bool is_result, const TensorBase& x, const TensorBase& out) {
  const Scalar depth = alpha.toDouble() * scale.toDouble();
  if (is_result) return pointwise<EluBackward<true>>(g, x, depth, scale, rate, out);
  pointwise<EluBackward<false>>(g, x, depth, scale, rate, out);
}

void dropout_backward(const TensorBase& g, const TensorBase& mask, double scale,
                      const TensorBase& out) {
  pointwise<ScaleKept>(mask, g, Scalar(scale), out);
}

}  // namespace

void register_activation_kernels() {
  kernels::relu.set(kCUDA, pointwise<Relu>);
  kernels::threshold.set(kCUDA, pointwise<Threshold>);
  kernels::leaky_relu.set(kCUDA, pointwise<LeakyRelu>);
  kernels::_prelu_kernel.set(kCUDA, pointwise<LeakyRelu>);
  kernels::elu.set(kCUDA, pointwise<Elu>);
  kernels::gelu.set(kCUDA, gelu);
  kernels::sigmoid.set(kCUDA, pointwise<Sigmoid>);
  kernels::silu.set(kCUDA, pointwise<Silu>);
  kernels::softplus.set(kCUDA, pointwise<Softplus>);
  kernels::mish.set(kCUDA, pointwise<Mish>);
  kernels::log_sigmoid.set(kCUDA, pointwise<LogSigmoid>);
  kernels::hardsigmoid.set(kCUDA, pointwise<Hardsigmoid>);
  kernels::hardswish.set(kCUDA, pointwise<Hardswish>);
  kernels::hardshrink.set(kCUDA, pointwise<Hardshrink>);
  kernels::softshrink.set(kCUDA, pointwise<Softshrink>);
  kernels::threshold_backward.set(kCUDA, pointwise<ThresholdBackward>, are_floating);
  kernels::hardtanh_backward.set(kCUDA, pointwise<HardtanhBackward>, are_floating);
  kernels::hardswish_backward.set(kCUDA, pointwise<HardswishBackward>, are_floating);
  kernels::sigmoid_backward.set(kCUDA, pointwise<SigmoidBackward>, are_floating);
  kernels::tanh_backward.set(kCUDA, pointwise<TanhBackward>, are_floating);
  kernels::silu_backward.set(kCUDA, pointwise<SiluBackward>, are_floating);
  kernels::mish_backward.set(kCUDA, pointwise<MishBackward>, are_floating);
  kernels::softplus_backward.set(kCUDA, pointwise<SoftplusBackward>, are_floating);
  kernels::leaky_relu_backward.set(kCUDA, leaky_relu_backward, accepts_leaky_relu);
  kernels::elu_backward.set(kCUDA, elu_backward, accepts_elu);
  kernels::gelu_backward.set(kCUDA, gelu_backward, accepts_gelu);
  kernels::native_dropout_backward.set(kCUDA, dropout_backward, accepts_dropout);
}

}  // namespace rush::cuda_backend
