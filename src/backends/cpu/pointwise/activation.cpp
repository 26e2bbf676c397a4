#include <string_view>

#include "backends/cpu/pointwise/complex_loops.h"
#include "kernels/_prelu_kernel.h"
#include "kernels/elu.h"
#include "kernels/gelu.h"
#include "kernels/hardshrink.h"
#include "kernels/hardsigmoid.h"
#include "kernels/hardswish.h"
#include "kernels/leaky_relu.h"
#include "kernels/log_sigmoid.h"
#include "kernels/mish.h"
#include "kernels/relu.h"
#include "kernels/sigmoid.h"
#include "kernels/silu.h"
#include "kernels/softplus.h"
#include "kernels/softshrink.h"
#include "kernels/threshold.h"
#include "ops/activation/activation_formulas.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/pointwise/activation.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/pointwise/kernel-inl.h"
#include "backends/cpu/target.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

using formulas::Hardshrink;
using formulas::Threshold;

struct Relu : formulas::Relu {
  static Floats vector(Floats x) { return at_least(x, splat(0)); }
};

struct LeakyRelu : formulas::LeakyRelu {
  static Floats vector(Floats x, Floats slope) {
    return hn::IfThenElse(hn::Gt(x, splat(0)), x, hn::Mul(x, slope));
  }
};

struct Elu : formulas::Elu, Costly {
  static Floats vector(Floats x, Floats alpha, Floats scale, Floats input_scale) {
    const Floats negative = hn::Mul(alpha, fast_expm1(kLanes, hn::Mul(x, input_scale)));
    return hn::Mul(scale, hn::IfThenElse(hn::Gt(x, splat(0)), x, negative));
  }
};

struct Gelu : formulas::Gelu, Costly {
  static Floats vector(Floats x) { return gelu(kLanes, x); }
};

// For float32 PyTorch calls oneDNN, which makes NaN of either infinity.
struct GeluOfFloat32 : Gelu {
  static Floats vector(Floats x) { return hn::MulAdd(x, splat(0), Gelu::vector(x)); }
};

struct GeluTanh : formulas::GeluTanh, Costly {
  static Floats vector(Floats x) { return gelu_tanh(kLanes, x); }
};

void either_gelu(const TensorBase& self, std::string_view approximate, const TensorBase& out) {
  if (approximate == "tanh") return pointwise<GeluTanh>(self, out);
  if (out.dtype() == kFloat) return pointwise<GeluOfFloat32>(self, out);
  pointwise<Gelu>(self, out);
}

struct Sigmoid : formulas::Sigmoid, Costly {
  static constexpr auto* kComplex = &complex_loops::kSigmoid;
  static Floats vector(Floats x) { return sigmoid(kLanes, x); }
};

struct Silu : formulas::Silu, Costly {
  static constexpr auto* kComplex = &complex_loops::kSilu;
  static Floats vector(Floats x) { return silu(kLanes, x); }
};

struct Softplus : formulas::Softplus, Costly {
  static Floats vector(Floats x, Floats beta, Floats threshold) {
    const Floats scaled = hn::Mul(x, beta);
    const Floats smooth = hn::Div(fast_log1p(kLanes, fast_exp(kLanes, scaled)), beta);
    return hn::IfThenElse(hn::Gt(scaled, threshold), x, smooth);
  }
};

struct Mish : formulas::Mish, Costly {
  // With e = e^x and n = e (e + 2), tanh(log(1 + e)) is n / (n + 2). From 20 up that is 1.
  static Floats vector(Floats x) {
    const Floats e = fast_exp(kLanes, hn::Min(x, splat(20)));
    const Floats n = hn::Mul(e, hn::Add(e, splat(2)));
    return hn::Mul(x, hn::Div(n, hn::Add(n, splat(2))));
  }
};

struct LogSigmoid : formulas::LogSigmoid, Costly {
  static Floats vector(Floats x) {
    return hn::Sub(at_most(x, splat(0)), fast_log1p(kLanes, fast_exp(kLanes, hn::Neg(hn::Abs(x)))));
  }
};

struct Hardsigmoid : formulas::Hardsigmoid {
  // Six times the rounded sixth rounds to exactly one.
  static Floats vector(Floats x) {
    return hn::Mul(at_most(at_least(hn::Add(x, splat(3)), splat(0)), splat(6)), splat(1.0f / 6));
  }
};

struct Hardswish : formulas::Hardswish {
  static Floats vector(Floats x) { return hn::Mul(x, Hardsigmoid::vector(x)); }
};

struct Softshrink : formulas::Softshrink {
  static Floats vector(Floats x, Floats lambd) {
    return hn::Sub(x, hn::Min(hn::Max(x, hn::Neg(lambd)), lambd));
  }
};

void set_kernels() {
  kernels::relu.set(kCPU, pointwise<Relu>);
  kernels::threshold.set(kCPU, pointwise<Threshold>);
  kernels::leaky_relu.set(kCPU, pointwise<LeakyRelu>);
  kernels::elu.set(kCPU, pointwise<Elu>);
  kernels::sigmoid.set(kCPU, pointwise<Sigmoid>);
  kernels::silu.set(kCPU, pointwise<Silu>);
  kernels::softplus.set(kCPU, pointwise<Softplus>);
  kernels::mish.set(kCPU, pointwise<Mish>);
  kernels::log_sigmoid.set(kCPU, pointwise<LogSigmoid>);
  kernels::hardsigmoid.set(kCPU, pointwise<Hardsigmoid>);
  kernels::hardswish.set(kCPU, pointwise<Hardswish>);
  kernels::hardshrink.set(kCPU, pointwise<Hardshrink>);
  kernels::softshrink.set(kCPU, pointwise<Softshrink>);
  kernels::gelu.set(kCPU, either_gelu);
  kernels::_prelu_kernel.set(kCPU, pointwise<LeakyRelu>);
}

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

void register_activation_kernels() { RUSH_FOR_THIS_CPU(set_kernels)(); }

}  // namespace rush::cpu
#endif
