#pragma once

// The gradients of activations and of dropout. Each formula takes the result's gradient `g` first.

#include "ops/activation/activation_formulas.h"

namespace rush::formulas {

inline constexpr double kDensityAtZero = 0.3989422804014327;

struct ThresholdBackward {
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T g, T x, T threshold) {
    return x <= threshold ? 0 : g;
  }
};

struct HardtanhBackward {
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T g, T x, T min, T max) {
    return x <= min || x >= max ? 0 : g;
  }
};

struct LeakyReluBackward {
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T g, T x, T slope) {
    return x > 0 ? g : g * slope;
  }
};

struct HardswishBackward {
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T g, T x) {
    if (x <= -3) return 0;
    return x < 3 ? g * (x / 3 + T(0.5)) : g;
  }
};

/// Below 0 the result is `depth` (e^(`rate` x) - 1). `x` may be that result.
template <bool kFromResult>
struct EluBackward {
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T g, T x, T depth, T scale, T rate) {
    return g * (x <= 0 ? (kFromResult ? x + depth : exp(x * rate) * depth) * rate : scale);
  }
};

struct GeluBackward {
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T g, T x) {
    return g * (normal_probability(x) + x * exp(x * x / -2) * T(kDensityAtZero));
  }
};

/// The function is x sigmoid(a x + b x^3).
struct GeluTanhBackward {
  static constexpr double kA = 4 * kDensityAtZero;
  static constexpr double kB = 0.044715 * kA;

  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T g, T x) {
    const T gate = Sigmoid::scalar(x * (T(kA) + T(kB) * x * x));
    return g * (gate + x * gate * (1 - gate) * (T(kA) + T(3 * kB) * x * x));
  }
};

struct SigmoidBackward {
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T g, T y) {
    return g * (y * (1 - y));
  }
};

struct TanhBackward {
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T g, T y) {
    return g * (1 - y * y);
  }
};

struct SiluBackward {
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T g, T x) {
    const T gate = Sigmoid::scalar(x);
    return g * gate * (1 + x * (1 - gate));
  }
};

struct MishBackward {
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T g, T x) {
    const T gate = tanh(log1p(exp(x)));
    return g * (gate + x * Sigmoid::scalar(x) * (1 - gate * gate));
  }
};

struct SoftplusBackward {
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T g, T x, T beta, T threshold) {
    return x * beta > threshold ? g : g * Sigmoid::scalar(x * beta);
  }
};

/// A dropped NaN or infinity still gives NaN.
struct ScaleKept {
  static constexpr bool kTakesMask = true;
  template <class Mask, Real T>
  RUSH_HOST_DEVICE static T scalar(Mask is_kept, T x, T scale) {
    return x * (is_kept != Mask(0) ? scale : 0);
  }
};

}  // namespace rush::formulas
