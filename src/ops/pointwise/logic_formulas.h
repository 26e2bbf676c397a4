#pragma once

// Comparisons, bits, and choices between operands.

#include "ops/pointwise/formula_basics.h"

namespace rush::formulas {

struct Equal {
  template <class T>
  RUSH_HOST_DEVICE static bool scalar(T a, T b) {
    return a == b;
  }
};

struct NotEqual {
  template <class T>
  RUSH_HOST_DEVICE static bool scalar(T a, T b) {
    return a != b;
  }
};

struct Less {
  template <class T>
  RUSH_HOST_DEVICE static bool scalar(T a, T b) {
    return a < b;
  }
};

struct LessOrEqual {
  template <class T>
  RUSH_HOST_DEVICE static bool scalar(T a, T b) {
    return a <= b;
  }
};

struct And {
  template <Integer T>
  RUSH_HOST_DEVICE static T scalar(T a, T b) {
    return a & b;
  }
};

struct Or {
  template <Integer T>
  RUSH_HOST_DEVICE static T scalar(T a, T b) {
    return a | b;
  }
};

struct Xor {
  template <Integer T>
  RUSH_HOST_DEVICE static T scalar(T a, T b) {
    return a ^ b;
  }
};

// A shift by a negative count, or by the width or more, shifts every bit out.

struct ShiftLeft {
  template <Integer T>
  RUSH_HOST_DEVICE static T scalar(T x, T count) {
    return wrapping(count) < 8 * sizeof(T) ? static_cast<T>(wrapping(x) << count) : 0;
  }
};

struct ShiftRight {
  template <Integer T>
  RUSH_HOST_DEVICE static T scalar(T x, T count) {
    return wrapping(count) < 8 * sizeof(T) ? x >> count : x >> (8 * sizeof(T) - 1) >> 1;
  }
};

// NaN on either side gives NaN.

struct Minimum {
  template <class T>
  RUSH_HOST_DEVICE static T scalar(T a, T b) {
    return b < a || is_nan(b) ? b : a;
  }
};

struct Maximum {
  template <class T>
  RUSH_HOST_DEVICE static T scalar(T a, T b) {
    return b > a || is_nan(b) ? b : a;
  }
};

struct Clamp {
  template <class T>
  RUSH_HOST_DEVICE static T scalar(T x, T min, T max) {
    return Minimum::scalar(Maximum::scalar(x, min), max);
  }
};

struct Where {
  static constexpr bool kTakesMask = true;
  template <class Mask, class T>
  RUSH_HOST_DEVICE static T scalar(Mask condition, T yes, T no) {
    return condition != Mask(0) ? yes : no;
  }
};

struct MaskedFill {
  static constexpr bool kTakesMask = true;
  template <class Mask, class T>
  RUSH_HOST_DEVICE static T scalar(Mask mask, T x, T value) {
    return mask != Mask(0) ? value : x;
  }
};

}  // namespace rush::formulas
