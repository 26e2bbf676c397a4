#pragma once

#include "ops/pointwise/formula_basics.h"

namespace rush::formulas {

struct Add {
  template <class T>
  RUSH_HOST_DEVICE static T scalar(T a, T b, T alpha) {
    return static_cast<T>(wrapping(a) + wrapping(alpha) * wrapping(b));
  }
};

struct Mul {
  static constexpr bool kKeepsPreciseFactor = true;
  template <class T>
  RUSH_HOST_DEVICE static T scalar(T a, T b) {
    return static_cast<T>(wrapping(a) * wrapping(b));
  }
};

struct Div {
  static constexpr bool kKeepsPreciseFactor = true;
  template <Inexact T>
  RUSH_HOST_DEVICE static T scalar(T a, T b) {
    return a / b;
  }
};

struct RefusesZeroDivisor {
  static constexpr const char* kRefusal = "ZeroDivisionError: an integer was divided by zero";
  template <Integer T>
  RUSH_HOST_DEVICE static bool refuses(T /*dividend*/, T divisor) {
    return divisor == 0;
  }
};

/// The smallest integer over -1 overflows, on which a processor may trap.
template <Integer T>
RUSH_HOST_DEVICE inline bool is_minus_one(T divisor) {
  constexpr auto kAllOnes = static_cast<T>(-1);
  if constexpr (kAllOnes > 0) return false;
  return divisor == kAllOnes;
}

/// Whether a quotient that was rounded towards zero, leaving `rest`, lies above the true one.
template <class T>
RUSH_HOST_DEVICE inline bool was_rounded_up(T rest, T divisor) {
  return rest != 0 && (rest < T{0}) != (divisor < T{0});
}

struct TruncatedDiv : RefusesZeroDivisor {
  static constexpr bool kKeepsPreciseFactor = true;
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T a, T b) {
    return trunc(a / b);
  }
  template <Integer T>
  RUSH_HOST_DEVICE static T scalar(T a, T b) {
    return is_minus_one(b) ? static_cast<T>(-wrapping(a)) : a / b;
  }
};

struct Fmod : RefusesZeroDivisor {
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T a, T b) {
    return fmod(a, b);
  }
  template <Integer T>
  RUSH_HOST_DEVICE static T scalar(T a, T b) {
    return is_minus_one(b) ? 0 : a % b;
  }
};

struct Remainder : RefusesZeroDivisor {
  template <class T>
  RUSH_HOST_DEVICE static T scalar(T a, T b) {
    const T rest = Fmod::scalar(a, b);
    return was_rounded_up(rest, b) ? rest + b : rest;
  }
};

struct FlooredDiv : RefusesZeroDivisor {
  static constexpr bool kKeepsPreciseFactor = true;
  // floor(a / b) would be one too large where the division rounds up to an integer.
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T a, T b) {
    if (b == 0) return a / b;
    const T rest = fmod(a, b);
    const T nearly_whole = (a - rest) / b - static_cast<T>(was_rounded_up(rest, b));
    if (nearly_whole == 0) return copysign(T{0}, a / b);
    const T below = floor(nearly_whole);
    return nearly_whole - below > T{0.5} ? below + 1 : below;
  }
  template <Integer T>
  RUSH_HOST_DEVICE static T scalar(T a, T b) {
    return TruncatedDiv::scalar(a, b) - was_rounded_up(Fmod::scalar(a, b), b);
  }
};

struct Reciprocal {
  template <Inexact T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return 1 / x;
  }
};

struct Sqrt {
  template <Inexact T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return sqrt(x);
  }
};

struct Rsqrt {
  template <Inexact T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return 1 / sqrt(x);
  }
};

struct One {
  template <class T>
  RUSH_HOST_DEVICE static T scalar(T /*x*/) {
    return T(1);
  }
};

struct Identity {
  template <class T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return x;
  }
};

struct Cube {
  template <Inexact T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return x * x * x;
  }
};

struct InverseSquare {
  template <Inexact T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return 1 / (x * x);
  }
};

struct Pow {
  template <Inexact T>
  RUSH_HOST_DEVICE static T scalar(T base, T exponent) {
    return pow(base, exponent);
  }
  template <Integer T>
  RUSH_HOST_DEVICE static T scalar(T base, T exponent) {
    // A negative power is a fraction, which truncates to zero, unless the base is 1 or -1.
    if (exponent < T{0} && base != 1 && !is_minus_one(base)) return 0;
    T result = 1;
    for (auto bits = wrapping(exponent); bits != 0; bits >>= 1) {
      if (bits & 1) result = Mul::scalar(result, base);
      base = Mul::scalar(base, base);
    }
    return result;
  }
};

/// It starts from the nearer end, so that both ends are met exactly.
struct Lerp {
  template <Inexact T>
  RUSH_HOST_DEVICE static T scalar(T start, T end, T weight) {
    return abs(weight) < 0.5F ? start + weight * (end - start) : end + (weight - 1) * (end - start);
  }
};

struct Addcmul {
  template <class T>
  RUSH_HOST_DEVICE static T scalar(T x, T a, T b, T value) {
    return Add::scalar(x, b, Mul::scalar(value, a));
  }
};

struct Addcdiv {
  template <Inexact T>
  RUSH_HOST_DEVICE static T scalar(T x, T a, T b, T value) {
    return x + value * a / b;
  }
};

template <Integer T>
RUSH_HOST_DEVICE inline auto magnitude(T x) {
  return static_cast<decltype(wrapping(x))>(x < T{0} ? -wrapping(x) : wrapping(x));
}

struct Gcd {
  template <Integer T>
  RUSH_HOST_DEVICE static T scalar(T a, T b) {
    auto divisor = magnitude(a);
    for (auto rest = magnitude(b); rest != 0;) {
      const decltype(rest) next = divisor % rest;
      divisor = rest;
      rest = next;
    }
    return static_cast<T>(divisor);
  }
};

struct Lcm {
  template <Integer T>
  RUSH_HOST_DEVICE static T scalar(T a, T b) {
    if (a == 0 || b == 0) return 0;
    return static_cast<T>(magnitude(Mul::scalar(TruncatedDiv::scalar(a, Gcd::scalar(a, b)), b)));
  }
};

}  // namespace rush::formulas
