#pragma once

// Nearly all of these compute in float64, whatever the dtype. They need the standard library, so no
// kernel that is compiled at run time has them.

#include "ops/pointwise/formula_basics.h"
#include "ops/special/bessel_functions.h"
#include "ops/special/error_functions.h"
#include "ops/special/gamma_functions.h"
#include "ops/special/polynomials.h"

namespace rush::formulas {

struct LogGamma {
  RUSH_HOST_DEVICE static double scalar(double x) { return log_gamma(x); }
};

struct Digamma {
  RUSH_HOST_DEVICE static double scalar(double x) { return digamma(x); }
};

struct Polygamma {
  RUSH_HOST_DEVICE static double scalar(double x, double order) { return polygamma(x, order); }
};

struct LowerGammaRatio {
  RUSH_HOST_DEVICE static double scalar(double a, double x) { return gamma_ratios(a, x).lower; }
};

struct UpperGammaRatio {
  RUSH_HOST_DEVICE static double scalar(double a, double x) { return gamma_ratios(a, x).upper; }
};

struct Zeta {
  RUSH_HOST_DEVICE static double scalar(double s, double q) { return hurwitz_zeta(s, q); }
};

struct InverseErf {
  RUSH_HOST_DEVICE static double scalar(double y) { return inverse_erf(y); }
};

struct ScaledErfc {
  RUSH_HOST_DEVICE static double scalar(double x) { return scaled_erfc(x); }
};

struct LogNormalProbability {
  RUSH_HOST_DEVICE static double scalar(double x) { return log_normal_probability(x); }
};

struct NormalQuantile {
  RUSH_HOST_DEVICE static double scalar(double p) { return normal_quantile(p); }
};

struct Entropy {
  RUSH_HOST_DEVICE static double scalar(double x) {
    if (x < 0) return -kInfinity;
    return x == 0 ? 0 : -x * std::log(x);
  }
};

struct TimesLog1p {
  RUSH_HOST_DEVICE static double scalar(double x, double y) {
    return x == 0 && !std::isnan(y) ? 0 : x * std::log1p(y);
  }
};

// As in PyTorch, an infinite phase gives NaN, though the amplitude is 0 there.

template <int kOrder>
struct BesselJ {
  RUSH_HOST_DEVICE static double scalar(double x) {
    return std::isinf(x) ? kNaN : kOrder == 0 ? ::j0(x) : ::j1(x);
  }
};

template <int kOrder>
struct BesselY {
  RUSH_HOST_DEVICE static double scalar(double x) {
    return std::isinf(x) ? kNaN : kOrder == 0 ? ::y0(x) : ::y1(x);
  }
};

template <int kOrder>
struct BesselI {
  RUSH_HOST_DEVICE static double scalar(double x) { return bessel_i(kOrder, x); }
};

template <int kOrder>
struct ScaledBesselI {
  RUSH_HOST_DEVICE static double scalar(double x) { return scaled_bessel_i(kOrder, x); }
};

template <int kOrder>
struct BesselK {
  RUSH_HOST_DEVICE static double scalar(double x) { return bessel_k(kOrder, x); }
};

template <int kOrder>
struct ScaledBesselK {
  RUSH_HOST_DEVICE static double scalar(double x) { return scaled_bessel_k(kOrder, x); }
};

struct SphericalBesselJ0 {
  RUSH_HOST_DEVICE static double scalar(double x) {
    if (std::isinf(x)) return 0;
    return x == 0 ? 1 : std::sin(x) / x;
  }
};

struct AiryAi {
  RUSH_HOST_DEVICE static double scalar(double x) { return airy_ai(x); }
};

struct Recurrence {
  static constexpr const char* kRefusal = "the degree may be at most 16777216, but got {}";
  RUSH_HOST_DEVICE static bool refuses(double x, double degree) {
    return recurs_too_long(x, degree);
  }
};

template <Chebyshev kKind, bool kIsShifted>
struct ChebyshevPolynomial : Recurrence {
  RUSH_HOST_DEVICE static bool refuses(double x, double degree) {
    return std::abs(placed(x)) > 1 && recurs_too_long(x, degree);
  }
  RUSH_HOST_DEVICE static double scalar(double x, double degree) {
    return chebyshev(kKind, placed(x), degree);
  }
  RUSH_HOST_DEVICE static double placed(double x) { return kIsShifted ? 2 * x - 1 : x; }
};

template <Chebyshev kKind>
using PlainChebyshev = ChebyshevPolynomial<kKind, false>;
template <Chebyshev kKind>
using ShiftedChebyshev = ChebyshevPolynomial<kKind, true>;

template <int kFactor>
struct Hermite : Recurrence {
  template <Real T>
  RUSH_HOST_DEVICE static T scalar(T x, T degree) {
    return hermite<T>(kFactor, x, degree);
  }
};

struct Laguerre : Recurrence {
  RUSH_HOST_DEVICE static double scalar(double x, double degree) { return laguerre(x, degree); }
};

struct Legendre : Recurrence {
  RUSH_HOST_DEVICE static double scalar(double x, double degree) { return legendre(x, degree); }
};

}  // namespace rush::formulas
