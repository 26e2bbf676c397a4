// The activations that products and convolutions fuse. It is compiled once per target.

#if defined(RUSH_BACKENDS_CPU_GEMM_ACTIVATE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RUSH_BACKENDS_CPU_GEMM_ACTIVATE_INL_H_
#undef RUSH_BACKENDS_CPU_GEMM_ACTIVATE_INL_H_
#else
#define RUSH_BACKENDS_CPU_GEMM_ACTIVATE_INL_H_
#endif

#include <hwy/highway.h>

#include <limits>

#include "backends/cpu/gemm/tile.h"
#include "backends/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {

// A simple activation as a pair of bounds. NaN passes through.
template <class D>
struct Bounds {
  using T = hn::TFromD<D>;
  static constexpr T kInfinity = std::numeric_limits<T>::infinity();

  HWY_INLINE Bounds(D d, const Finish<T>& finish) {
    const bool clamps = finish.activation == Activation::Clamp;
    const T floor = finish.activation == Activation::Relu ? 0 : -kInfinity;
    low = hn::Set(d, clamps ? finish.alpha : floor);
    high = hn::Set(d, clamps ? finish.beta : kInfinity);
  }
  HWY_INLINE hn::Vec<D> operator()(hn::Vec<D> x) const { return at_most(at_least(x, low), high); }

  hn::Vec<D> low;
  hn::Vec<D> high;
};

// Calls `body` with the activation as a function of a vector. Only float32 has all of them.
template <class D, class Body>
HWY_INLINE void with_activation(D d, const Finish<hn::TFromD<D>>& finish, const Body& body) {
  using V = hn::Vec<D>;
  if constexpr (std::is_same_v<hn::TFromD<D>, float>) {
    switch (finish.activation) {
      case Activation::LeakyRelu:
        return body([d, slope = finish.alpha](V x) HWY_ATTR {
          return hn::IfThenElse(hn::Gt(x, hn::Zero(d)), x, hn::Mul(x, hn::Set(d, slope)));
        });
      case Activation::Gelu:
        return body([d](V x) HWY_ATTR { return gelu(d, x); });
      case Activation::GeluTanh:
        return body([d](V x) HWY_ATTR { return gelu_tanh(d, x); });
      case Activation::Silu:
        return body([d](V x) HWY_ATTR { return silu(d, x); });
      case Activation::Sigmoid:
        return body([d](V x) HWY_ATTR { return sigmoid(d, x); });
      case Activation::Tanh:
        return body([d](V x) HWY_ATTR { return fast_tanh(d, x); });
      case Activation::Hardswish:
        return body([d](V x) HWY_ATTR {
          const V gate = hn::MulAdd(x, hn::Set(d, 1.0f / 6), hn::Set(d, 0.5f));
          return hn::Mul(x, at_most(at_least(gate, hn::Zero(d)), hn::Set(d, 1.0f)));
        });
      case Activation::None:
      case Activation::Relu:
      case Activation::Clamp:
        break;
    }
  }
  body(Bounds<D>(d, finish));
}

}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
