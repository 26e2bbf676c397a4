#pragma once

// A formula is what a pointwise operator does to one element, on every device. It is a struct with
// a static `scalar`, which takes the operator's tensors and then its numbers, and serves each type
// for which it returns that type or bool. It may also have:
//
//   kTakesMask            the first input is a bool mask, and takes no part in promotion
//   kKeepsPreciseFactor   with half types, a second input of one element stays float32
//   refuses, kRefusal     which pairs of operands are an error, and its message: `{}` is the second
//
// Fused kernels are compiled from this text at run time, where there is no standard library.

#if !defined(__CUDACC_RTC__)
#include <math.h>
#endif

#include "core/host_device.h"

namespace rush::formulas {

// Calls are unqualified, so that a complex argument finds its own overloads.
using ::abs, ::ceil, ::copysign, ::floor, ::fmod, ::nearbyint, ::trunc;
using ::acos, ::asin, ::atan, ::atan2, ::cos, ::sin, ::tan;
using ::acosh, ::asinh, ::atanh, ::cosh, ::sinh, ::tanh;
using ::erf, ::erfc, ::hypot, ::pow, ::sqrt;
using ::exp, ::exp2, ::expm1, ::log, ::log10, ::log1p, ::log2;

template <class T>
concept Integer = requires(T x) { x % x; };
/// Real or complex.
template <class T>
concept Inexact = !Integer<T>;
template <class T>
concept Real = Inexact<T> && requires(T x) { x < x; };

/// `value` in a type whose arithmetic wraps. Signed overflow would be undefined.
template <class T>
RUSH_HOST_DEVICE inline auto wrapping(T value) {
  if constexpr (Inexact<T> || sizeof(T) < sizeof(int)) {
    return value;
  } else if constexpr (sizeof(T) == sizeof(int)) {
    return static_cast<unsigned>(value);
  } else {
    return static_cast<unsigned long long>(value);
  }
}

template <class T>
RUSH_HOST_DEVICE inline bool is_nan([[maybe_unused]] T x) {
  if constexpr (Real<T>) {
    return ::isnan(x);
  } else {
    return false;
  }
}

/// A NaN in `x` stays.
template <class T>
RUSH_HOST_DEVICE inline T bounded(T x, T low, T high) {
  return x < low ? low : high < x ? high : x;
}

}  // namespace rush::formulas
