#pragma once

// Signs, rounding, and the parts of a floating-point number.

#include "ops/pointwise/formula_basics.h"

namespace rush::formulas {

struct Neg {
  template <class T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return static_cast<T>(-wrapping(x));
  }
};

struct Abs {
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return abs(x);
  }
  template <Integer T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return x < T{0} ? Neg::scalar(x) : x;
  }
};

struct Sign {
  template <class T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return static_cast<T>((T{0} < x) - (x < T{0}));
  }
};

struct Signbit {
  template <Real T>
  RUSH_HOST_DEVICE static bool scalar(T x) {
    return ::signbit(x);
  }
  template <Integer T>
  RUSH_HOST_DEVICE static bool scalar(T x) {
    return x < T{0};
  }
};

struct Copysign {
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T size, T sign) {
    return copysign(size, sign);
  }
};

struct Floor {
  template <class T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    if constexpr (Real<T>) x = floor(x);
    return x;
  }
};

struct Ceil {
  template <class T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    if constexpr (Real<T>) x = ceil(x);
    return x;
  }
};

struct Trunc {
  template <class T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    if constexpr (Real<T>) x = trunc(x);
    return x;
  }
};

struct Round {
  template <class T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    if constexpr (Real<T>) x = nearbyint(x);
    return x;
  }
};

/// One of the factors is 1: powers of ten are exact, and their reciprocals are not.
struct RoundScaled {
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T x, T up, T down) {
    return nearbyint(x * up / down) * down / up;
  }
};

struct NanToNum {
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T x, T nan, T posinf, T neginf) {
    return is_nan(x) ? nan : !::isinf(x) ? x : x > 0 ? posinf : neginf;
  }
};

struct Mantissa {
  RUSH_HOST_DEVICE static double scalar(double x) {
    int exponent = 0;
    return ::frexp(x, &exponent);
  }
};

struct Exponent {
  RUSH_HOST_DEVICE static double scalar(double x) {
    return ::isfinite(x) && x != 0 ? ::logb(x) + 1 : 0;
  }
};

struct Ldexp {
  RUSH_HOST_DEVICE static double scalar(double x, double exponent) {
    // Beyond this, every double overflows or vanishes.
    constexpr double kLimit = 4096;
    return ::ldexp(x, static_cast<int>(bounded(exponent, -kLimit, kLimit)));
  }
};

}  // namespace rush::formulas
