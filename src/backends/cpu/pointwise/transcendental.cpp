#include <cmath>

#include "backends/cpu/pointwise/complex_loops.h"
#include "kernels/acos.h"
#include "kernels/acosh.h"
#include "kernels/asin.h"
#include "kernels/asinh.h"
#include "kernels/atan.h"
#include "kernels/atan2.h"
#include "kernels/atanh.h"
#include "kernels/cos.h"
#include "kernels/cosh.h"
#include "kernels/erf.h"
#include "kernels/erfc.h"
#include "kernels/exp.h"
#include "kernels/exp2.h"
#include "kernels/expm1.h"
#include "kernels/hypot.h"
#include "kernels/log.h"
#include "kernels/log10.h"
#include "kernels/log1p.h"
#include "kernels/log2.h"
#include "kernels/sin.h"
#include "kernels/sinh.h"
#include "kernels/tan.h"
#include "kernels/tanh.h"
#include "ops/pointwise/elementary_formulas.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/pointwise/transcendental.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/pointwise/elementary-inl.h"
#include "backends/cpu/target.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

struct Exp : formulas::Exp, Costly {
  static constexpr auto* kComplex = &complex_loops::kExp;
  static Floats vector(Floats x) { return fast_exp(kLanes, x); }
};

struct Log : formulas::Log, Costly {
  static constexpr auto* kComplex = &complex_loops::kLog;
  static Floats vector(Floats x) { return fast_log(kLanes, x); }
};

struct Log1p : formulas::Log1p, Costly {
  static constexpr auto* kComplex = &complex_loops::kLog1p;
  static Floats vector(Floats x) { return fast_log1p(kLanes, x); }
};

struct Tanh : formulas::Tanh, Costly {
  static constexpr auto* kComplex = &complex_loops::kTanh;
  static Floats vector(Floats x) { return fast_tanh(kLanes, x); }
};

struct Erf : formulas::Erf, Costly {
  static Floats vector(Floats x) { return fast_erf(kLanes, x); }
};

struct Expm1 : formulas::Expm1, Costly {
  static constexpr auto* kComplex = &complex_loops::kExpm1;
  static Floats vector(Floats x) { return fast_expm1(kLanes, x); }
};

struct Sin : formulas::Sin, Costly {
  static constexpr auto* kComplex = &complex_loops::kSin;
  static Floats vector(Floats x) { return with_large_angles(reduced_sine<false>(x), x, scalar); }
};

struct Cos : formulas::Cos, Costly {
  static constexpr auto* kComplex = &complex_loops::kCos;
  static Floats vector(Floats x) { return with_large_angles(reduced_sine<true>(x), x, scalar); }
};

struct Exp2 : formulas::Exp2, Costly {
  static constexpr auto* kComplex = &complex_loops::kExp2;
  static Floats vector(Floats x) { return fast_exp2(x); }
};

struct Log2 : formulas::Log2, Costly {
  static constexpr auto* kComplex = &complex_loops::kLog2;
  static Floats vector(Floats x) { return fast_log2(x); }
};

struct Log10 : formulas::Log10, Costly {
  static constexpr auto* kComplex = &complex_loops::kLog10;
  static Floats vector(Floats x) { return fast_log10(x); }
};

struct Tan : formulas::Tan, Costly {
  static constexpr auto* kComplex = &complex_loops::kTan;
  static Floats vector(Floats x) {
    return with_large_angles(hn::Div(reduced_sine<false>(x), reduced_sine<true>(x)), x, scalar);
  }
};

struct Asin : formulas::Asin, Costly {
  static constexpr auto* kComplex = &complex_loops::kAsin;
  static Floats vector(Floats x) { return fast_asin(x); }
};

struct Acos : formulas::Acos, Costly {
  static constexpr auto* kComplex = &complex_loops::kAcos;
  static Floats vector(Floats x) { return fast_acos(x); }
};

struct Atan : formulas::Atan, Costly {
  static constexpr auto* kComplex = &complex_loops::kAtan;
  static Floats vector(Floats x) { return fast_atan(x); }
};

struct Sinh : formulas::Sinh, Costly {
  static constexpr auto* kComplex = &complex_loops::kSinh;
  static Floats vector(Floats x) { return fast_sinh(x); }
};

struct Cosh : formulas::Cosh, Costly {
  static constexpr auto* kComplex = &complex_loops::kCosh;
  static Floats vector(Floats x) { return fast_cosh(x); }
};

struct Asinh : formulas::Asinh, Costly {
  static constexpr auto* kComplex = &complex_loops::kAsinh;
  static Floats vector(Floats x) { return fast_asinh(x); }
};

struct Acosh : formulas::Acosh, Costly {
  static constexpr auto* kComplex = &complex_loops::kAcosh;
  static Floats vector(Floats x) { return fast_acosh(x); }
};

struct Atanh : formulas::Atanh, Costly {
  static constexpr auto* kComplex = &complex_loops::kAtanh;
  static Floats vector(Floats x) { return fast_atanh(x); }
};

struct Erfc : formulas::Erfc, Costly {
  static Floats vector(Floats x) { return fast_erfc(x); }
};

struct Atan2 : formulas::Atan2, Costly {
  static Floats vector(Floats y, Floats x) { return fast_atan2(y, x); }
};

struct Hypot : formulas::Hypot, Costly {
  using formulas::Hypot::scalar;
  // No square of a float overflows a double. An infinite side decides, even against NaN.
  static float scalar(float x, float y) {
    const double length = std::sqrt(double{x} * x + double{y} * y);
    return std::isinf(x) || std::isinf(y) ? INFINITY : static_cast<float>(length);
  }
};

void set_kernels() {
  kernels::exp.set(kCPU, pointwise<Exp>);
  kernels::log.set(kCPU, pointwise<Log>);
  kernels::log1p.set(kCPU, pointwise<Log1p>);
  kernels::tanh.set(kCPU, pointwise<Tanh>);
  kernels::erf.set(kCPU, pointwise<Erf>);
  kernels::expm1.set(kCPU, pointwise<Expm1>);
  kernels::sin.set(kCPU, pointwise<Sin>);
  kernels::cos.set(kCPU, pointwise<Cos>);
  kernels::exp2.set(kCPU, pointwise<Exp2>);
  kernels::log2.set(kCPU, pointwise<Log2>);
  kernels::log10.set(kCPU, pointwise<Log10>);
  kernels::tan.set(kCPU, pointwise<Tan>);
  kernels::asin.set(kCPU, pointwise<Asin>);
  kernels::acos.set(kCPU, pointwise<Acos>);
  kernels::atan.set(kCPU, pointwise<Atan>);
  kernels::sinh.set(kCPU, pointwise<Sinh>);
  kernels::cosh.set(kCPU, pointwise<Cosh>);
  kernels::asinh.set(kCPU, pointwise<Asinh>);
  kernels::acosh.set(kCPU, pointwise<Acosh>);
  kernels::atanh.set(kCPU, pointwise<Atanh>);
  kernels::erfc.set(kCPU, pointwise<Erfc>);
  kernels::atan2.set(kCPU, pointwise<Atan2>);
  kernels::hypot.set(kCPU, pointwise<Hypot>);
}

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

void register_transcendental_kernels() { RUSH_FOR_THIS_CPU(set_kernels)(); }

}  // namespace rush::cpu
#endif
