#pragma once

#include "ops/pointwise/formula_basics.h"

namespace rush::formulas {

struct Exp {
  template <Inexact T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return exp(x);
  }
};

struct Exp2 {
  template <Inexact T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return exp2(x);
  }
};

struct Expm1 {
  template <Inexact T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return expm1(x);
  }
};

struct Log {
  template <Inexact T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return log(x);
  }
};

struct Log2 {
  template <Inexact T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return log2(x);
  }
};

struct Log10 {
  template <Inexact T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return log10(x);
  }
};

struct Log1p {
  template <Inexact T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return log1p(x);
  }
};

struct Sin {
  template <Inexact T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return sin(x);
  }
};

struct Cos {
  template <Inexact T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return cos(x);
  }
};

struct Tan {
  template <Inexact T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return tan(x);
  }
};

struct Asin {
  template <Inexact T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return asin(x);
  }
};

struct Acos {
  template <Inexact T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return acos(x);
  }
};

struct Atan {
  template <Inexact T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return atan(x);
  }
};

struct Sinh {
  template <Inexact T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return sinh(x);
  }
};

struct Cosh {
  template <Inexact T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return cosh(x);
  }
};

struct Tanh {
  template <Inexact T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return tanh(x);
  }
};

struct Asinh {
  template <Inexact T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return asinh(x);
  }
};

struct Acosh {
  template <Inexact T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return acosh(x);
  }
};

struct Atanh {
  template <Inexact T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return atanh(x);
  }
};

struct Erf {
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return erf(x);
  }
};

struct Erfc {
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T x) {
    return erfc(x);
  }
};

struct Atan2 {
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T y, T x) {
    return atan2(y, x);
  }
};

struct Hypot {
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T x, T y) {
    return hypot(x, y);
  }
};

}  // namespace rush::formulas
