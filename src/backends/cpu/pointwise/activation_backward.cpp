// The gradients of activations and of dropout. Each function takes the result's gradient `g` first.

#include <cmath>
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

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/pointwise/activation_backward.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/pointwise/kernel-inl.h"
#include "backends/cpu/target.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

constexpr double kDensityAtZero = 0.3989422804014327;

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

struct ThresholdBackward {
  static double scalar(double g, double x, double threshold) { return x <= threshold ? 0 : g; }
  static Floats vector(Floats g, Floats x, Floats threshold) {
    return hn::IfThenZeroElse(hn::Le(x, threshold), g);
  }
};

struct HardtanhBackward {
  static double scalar(double g, double x, double min, double max) {
    return x <= min || x >= max ? 0 : g;
  }
  static Floats vector(Floats g, Floats x, Floats min, Floats max) {
    return hn::IfThenZeroElse(hn::Or(hn::Le(x, min), hn::Ge(x, max)), g);
  }
};

struct LeakyReluBackward {
  static double scalar(double g, double x, double slope) { return x > 0 ? g : g * slope; }
  static Floats vector(Floats g, Floats x, Floats slope) {
    return hn::IfThenElse(hn::Gt(x, splat(0)), g, hn::Mul(g, slope));
  }
};

struct HardswishBackward {
  static double scalar(double g, double x) {
    if (x <= -3) return 0;
    return x < 3 ? g * (x / 3 + 0.5) : g;
  }
  static Floats vector(Floats g, Floats x) {
    const Floats curved = hn::Mul(g, hn::MulAdd(x, splat(1.0f / 3), splat(0.5f)));
    return hn::IfThenZeroElse(hn::Le(x, splat(-3)), hn::IfThenElse(hn::Lt(x, splat(3)), curved, g));
  }
};

// Below 0 the result is `depth` (e^(`rate` x) - 1). `x` may be that result.
template <bool kFromResult>
struct EluBackward : Costly {
  static double scalar(double g, double x, double depth, double scale, double rate) {
    return g * (x <= 0 ? (kFromResult ? x + depth : std::exp(x * rate) * depth) * rate : scale);
  }
  static Floats vector(Floats g, Floats x, Floats depth, Floats scale, Floats rate) {
    const Floats height =
        kFromResult ? hn::Add(x, depth) : hn::Mul(fast_exp(kLanes, hn::Mul(x, rate)), depth);
    return hn::Mul(g, hn::IfThenElse(hn::Le(x, splat(0)), hn::Mul(height, rate), scale));
  }
};

struct GeluBackward : Costly {
  static double scalar(double g, double x) {
    return g * (std::erfc(-x * 0.7071067811865476) / 2 + x * std::exp(x * x / -2) * kDensityAtZero);
  }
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

// The function is x sigmoid(a x + b x^3).
struct GeluTanhBackward : Costly {
  static constexpr double kA = 4 * kDensityAtZero;
  static constexpr double kB = 0.044715 * kA;

  static double scalar(double g, double x) {
    const double gate = logistic(x * (kA + kB * x * x));
    return g * (gate + x * gate * (1 - gate) * (kA + 3 * kB * x * x));
  }
  static Floats vector(Floats g, Floats x) {
    const Floats square = hn::Mul(x, x);
    const Floats gate = sigmoid(kLanes, hn::Mul(x, hn::MulAdd(square, splat(kB), splat(kA))));
    const Floats opening = hn::Mul(x, hn::NegMulAdd(gate, gate, gate));
    return hn::Mul(g, hn::MulAdd(opening, hn::MulAdd(square, splat(3 * kB), splat(kA)), gate));
  }
};

struct SigmoidBackward {
  static double scalar(double g, double y) { return g * (y * (1 - y)); }
  static Floats vector(Floats g, Floats y) { return hn::Mul(g, hn::Mul(y, hn::Sub(splat(1), y))); }
};

struct TanhBackward {
  static double scalar(double g, double y) { return g * (1 - y * y); }
  static Floats vector(Floats g, Floats y) { return hn::Mul(g, hn::NegMulAdd(y, y, splat(1))); }
};

struct SiluBackward : Costly {
  static double scalar(double g, double x) {
    const double gate = logistic(x);
    return g * gate * (1 + x * (1 - gate));
  }
  static Floats vector(Floats g, Floats x) {
    const Floats gate = sigmoid(kLanes, x);
    return hn::Mul(hn::Mul(g, gate), hn::MulAdd(x, hn::Sub(splat(1), gate), splat(1)));
  }
};

struct MishBackward : Costly {
  static double scalar(double g, double x) {
    const double gate = std::tanh(std::log1p(std::exp(x)));
    return g * (gate + x * logistic(x) * (1 - gate * gate));
  }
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

struct SoftplusBackward : Costly {
  static double scalar(double g, double x, double beta, double threshold) {
    return x * beta > threshold ? g : g * logistic(x * beta);
  }
  static Floats vector(Floats g, Floats x, Floats beta, Floats threshold) {
    const Floats scaled = hn::Mul(x, beta);
    return hn::IfThenElse(hn::Gt(scaled, threshold), g, hn::Mul(g, sigmoid(kLanes, scaled)));
  }
};

// A dropped NaN or infinity still gives NaN.
struct ScaleKept {
  static constexpr PointwiseTraits kTraits{.takes_mask = true};
  template <std::floating_point T>
  static T scalar(uint8_t is_kept, T x, T scale) {
    return x * (is_kept != 0 ? scale : 0);
  }
};

// What these conditions decline, the composites compute or refuse.
template <class... Constants>
bool are_floating(const TensorBase& g, const TensorBase& x, const Constants&... /*constants*/) {
  return g.is_floating_point() && x.is_floating_point();
}

bool accepts_leaky_relu(const TensorBase& g, const TensorBase& x, const Scalar& slope,
                        bool is_result) {
  return are_floating(g, x) && (!is_result || slope.toDouble() >= 0);
}

void leaky_relu_backward(const TensorBase& g, const TensorBase& x, const Scalar& slope,
                         bool /*is_result*/, const TensorBase& out) {
  pointwise<LeakyReluBackward>(g, x, slope, out);
}

bool accepts_elu(const TensorBase& g, const Scalar& alpha, const Scalar& /*scale*/,
                 const Scalar& /*rate*/, bool is_result, const TensorBase& x) {
  return are_floating(g, x) && (!is_result || alpha.toDouble() >= 0);
}

void elu_backward(const TensorBase& g, const Scalar& alpha, const Scalar& scale, const Scalar& rate,
                  bool is_result, const TensorBase& x, const TensorBase& out) {
  const Scalar depth = alpha.toDouble() * scale.toDouble();
  if (is_result) return pointwise<EluBackward<true>>(g, x, depth, scale, rate, out);
  pointwise<EluBackward<false>>(g, x, depth, scale, rate, out);
}

bool accepts_gelu(const TensorBase& g, const TensorBase& x, std::string_view approximate) {
  return are_floating(g, x) && (approximate == "none" || approximate == "tanh");
}

void gelu_backward(const TensorBase& g, const TensorBase& x, std::string_view approximate,
                   const TensorBase& out) {
  if (approximate == "tanh") return pointwise<GeluTanhBackward>(g, x, out);
  pointwise<GeluBackward>(g, x, out);
}

bool accepts_dropout(const TensorBase& g, const TensorBase& mask, double /*scale*/) {
  return g.is_floating_point() && mask.dtype() == kBool;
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
  kernels::leaky_relu_backward.set(kCPU, leaky_relu_backward, accepts_leaky_relu);
  kernels::elu_backward.set(kCPU, elu_backward, accepts_elu);
  kernels::gelu_backward.set(kCPU, gelu_backward, accepts_gelu);
  kernels::native_dropout_backward.set(kCPU, dropout_backward, accepts_dropout);
}

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

void register_activation_backward_kernels() { RUSH_FOR_THIS_CPU(set_kernels)(); }

}  // namespace rush::cpu
#endif
