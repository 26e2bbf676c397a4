#pragma once

#include "ops/pointwise/formula_basics.h"

namespace rush::formulas {

struct Relu {
  template <class T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return x < T{0} ? T{0} : x;
  }
};

struct Threshold {
  template <class T>
  RUSH_HOST_DEVICE static T scalar(T x, T threshold, T value) {
    return x <= threshold ? value : x;
  }
};

struct LeakyRelu {
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T x, T slope) {
    return x > 0 ? x : x * slope;
  }
};

struct Elu {
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T x, T alpha, T scale, T input_scale) {
    return scale * (x > 0 ? x : alpha * expm1(x * input_scale));
  }
};

/// The chance that a standard normal number is below `x`. For float32 it is PyTorch's form, which
/// costs half as much but keeps no relative precision far below zero.
template <Real T>
RUSH_HOST_DEVICE inline T normal_probability(T x) {
  const T scaled = x * T(0.7071067811865476);
  return (sizeof(T) == sizeof(float) ? 1 + erf(scaled) : erfc(-scaled)) / 2;
}

struct Gelu {
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return x * normal_probability(x);
  }
};

struct GeluTanh {
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return x / 2 * (1 + tanh(T(0.7978845608028654) * (x + T(0.044715) * x * x * x)));
  }
};

struct Sigmoid {
  template <Inexact T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return 1 / (1 + exp(-x));
  }
};

struct Silu {
  template <Inexact T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return x / (1 + exp(-x));
  }
};

struct Softplus {
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T x, T beta, T threshold) {
    return x * beta > threshold ? x : log1p(exp(x * beta)) / beta;
  }
};

struct Mish {
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return x * tanh(log1p(exp(x)));
  }
};

struct LogSigmoid {
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return (x > 0 ? 0 : x) - log1p(exp(-abs(x)));
  }
};

struct Hardsigmoid {
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return bounded<T>(x + 3, 0, 6) / 6;
  }
};

struct Hardswish {
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return x * Hardsigmoid::scalar(x);
  }
};

struct Hardshrink {
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T x, T lambd) {
    return abs(x) <= lambd ? 0 : x;
  }
};

struct Softshrink {
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T x, T lambd) {
    return x - bounded(x, -lambd, lambd);
  }
};

}  // namespace rush::formulas
