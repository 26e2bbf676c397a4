// The gradients of activations and of dropout. Each function takes the result's gradient `g` first.

#include <string_view>

#include "kernels/elu_backward.h"
#include "kernels/gelu_backward.h"
#include "kernels/hardswish_backward.h"
#include "kernels/hardtanh_backward.h"
#include "kernels/leaky_relu_backward.h"
#include "kernels/mish_backward.h"
#include "kernels/native_dropout_backward.h"
#include "kernels/sigmoid_backward.h"
#include "kernels/silu_backward.h"
#include "kernels/softplus_backward.h"
#include "kernels/tanh_backward.h"
#include "kernels/threshold_backward.h"
#include "ops/activation/backward_conditions.h"
#include "ops/activation/backward_formulas.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/pointwise/activation_backward.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/pointwise/kernel-inl.h"
#include "backends/cpu/target.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

using formulas::are_floating;
using formulas::kDensityAtZero;
using formulas::ScaleKept;

struct ThresholdBackward : formulas::ThresholdBackward {
  static Floats vector(Floats g, Floats x, Floats threshold) {
    return hn::IfThenZeroElse(hn::Le(x, threshold), g);
  }
};

struct HardtanhBackward : formulas::HardtanhBackward {
  static Floats vector(Floats g, Floats x, Floats min, Floats max) {
    return hn::IfThenZeroElse(hn::Or(hn::Le(x, min), hn::Ge(x, max)), g);
  }
};

struct LeakyReluBackward : formulas::LeakyReluBackward {
  static Floats vector(Floats g, Floats x, Floats slope) {
    return hn::IfThenElse(hn::Gt(x, splat(0)), g, hn::Mul(g, slope));
  }
};

struct HardswishBackward : formulas::HardswishBackward {
  static Floats vector(Floats g, Floats x) {
    const Floats curved = hn::Mul(g, hn::MulAdd(x, splat(1.0f / 3), splat(0.5f)));
    return hn::IfThenZeroElse(hn::Le(x, splat(-3)), hn::IfThenElse(hn::Lt(x, splat(3)), curved, g));
  }
};

template <bool kFromResult>
struct EluBackward : formulas::EluBackward<kFromResult>, Costly {
  static Floats vector(Floats g, Floats x, Floats depth, Floats scale, Floats rate) {
    const Floats height =
        kFromResult ? hn::Add(x, depth) : hn::Mul(fast_exp(kLanes, hn::Mul(x, rate)), depth);
    return hn::Mul(g, hn::IfThenElse(hn::Le(x, splat(0)), hn::Mul(height, rate), scale));
  }
};

struct GeluBackward : formulas::GeluBackward, Costly {
  // Hastings's fit gives the normal tail within 7.5e-8 from the density, so one exponential serves.
  static Floats vector(Floats g, Floats x) {
    const Floats bell = fast_exp_nonpositive(kLanes, hn::Mul(hn::Mul(x, x), splat(-0.5f)));
    const Floats density = hn::Mul(bell, splat(kDensityAtZero));
    const Floats t = hn::Div(splat(1), hn::MulAdd(hn::Abs(x), splat(0.2316419f), splat(1)));
    const Floats ratio =
        polynomial(kLanes, t, 0.31938153f, -0.35656378f, 1.7814779f, -1.821256f, 1.3302744f);
    const Floats tail = hn::Mul(density, hn::Mul(t, ratio));
    const Floats below = hn::IfThenElse(hn::Gt(x, splat(0)), hn::Sub(splat(1), tail), tail);
    return hn::Mul(g, hn::MulAdd(x, density, below));
  }
};

struct GeluTanhBackward : formulas::GeluTanhBackward, Costly {
  static Floats vector(Floats g, Floats x) {
    const Floats square = hn::Mul(x, x);
    const Floats gate = sigmoid(kLanes, hn::Mul(x, hn::MulAdd(square, splat(kB), splat(kA))));
    const Floats opening = hn::Mul(x, hn::NegMulAdd(gate, gate, gate));
    return hn::Mul(g, hn::MulAdd(opening, hn::MulAdd(square, splat(3 * kB), splat(kA)), gate));
  }
};

struct SigmoidBackward : formulas::SigmoidBackward {
  static Floats vector(Floats g, Floats y) { return hn::Mul(g, hn::Mul(y, hn::Sub(splat(1), y))); }
};

struct TanhBackward : formulas::TanhBackward {
  static Floats vector(Floats g, Floats y) { return hn::Mul(g, hn::NegMulAdd(y, y, splat(1))); }
};

struct SiluBackward : formulas::SiluBackward, Costly {
  static Floats vector(Floats g, Floats x) {
    const Floats gate = sigmoid(kLanes, x);
    return hn::Mul(hn::Mul(g, gate), hn::MulAdd(x, hn::Sub(splat(1), gate), splat(1)));
  }
};

struct MishBackward : formulas::MishBackward, Costly {
  // With e = e^x and n = e (e + 2) the gate is n / (n + 2), and its slope 4 e (e + 1) / (n + 2)^2.
  // From 20 up the gate is 1.
  static Floats vector(Floats g, Floats x) {
    const Floats bounded = at_most(x, splat(20));
    const Floats e = fast_exp(kLanes, bounded);
    const Floats n = hn::Mul(e, hn::Add(e, splat(2)));
    const Floats inverse = hn::Div(splat(1), hn::Add(n, splat(2)));
    const Floats opening = hn::Mul(hn::Mul(hn::MulAdd(e, e, e), splat(4)), inverse);
    const Floats slope = hn::Mul(hn::MulAdd(bounded, opening, n), inverse);
    // As in PyTorch, an infinity gives NaN.
    return hn::Mul(g, hn::MulAdd(x, splat(0), slope));
  }
};

struct SoftplusBackward : formulas::SoftplusBackward, Costly {
  static Floats vector(Floats g, Floats x, Floats beta, Floats threshold) {
    const Floats scaled = hn::Mul(x, beta);
    return hn::IfThenElse(hn::Gt(scaled, threshold), g, hn::Mul(g, sigmoid(kLanes, scaled)));
  }
};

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

void gelu_backward(const TensorBase& g, const TensorBase& x, std::string_view approximate,
                   const TensorBase& out) {
  if (approximate == "tanh") return pointwise<GeluTanhBackward>(g, x, out);
  pointwise<GeluBackward>(g, x, out);
}

void dropout_backward(const TensorBase& g, const TensorBase& mask, double scale,
                      const TensorBase& out) {
  pointwise<ScaleKept>(mask, g, Scalar(scale), out);
}

void set_kernels() {
  kernels::threshold_backward.set(kCPU, pointwise<ThresholdBackward>, are_floating);
  kernels::hardtanh_backward.set(kCPU, pointwise<HardtanhBackward>, are_floating);
  kernels::hardswish_backward.set(kCPU, pointwise<HardswishBackward>, are_floating);
  kernels::sigmoid_backward.set(kCPU, pointwise<SigmoidBackward>, are_floating);
  kernels::tanh_backward.set(kCPU, pointwise<TanhBackward>, are_floating);
  kernels::silu_backward.set(kCPU, pointwise<SiluBackward>, are_floating);
  kernels::mish_backward.set(kCPU, pointwise<MishBackward>, are_floating);
  kernels::softplus_backward.set(kCPU, pointwise<SoftplusBackward>, are_floating);
  kernels::leaky_relu_backward.set(kCPU, leaky_relu_backward, formulas::accepts_leaky_relu);
  kernels::elu_backward.set(kCPU, elu_backward, formulas::accepts_elu);
  kernels::gelu_backward.set(kCPU, gelu_backward, formulas::accepts_gelu);
  kernels::native_dropout_backward.set(kCPU, dropout_backward, formulas::accepts_dropout);
}

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

void register_activation_backward_kernels() { RUSH_FOR_THIS_CPU(set_kernels)(); }

}  // namespace rush::cpu
#endif
