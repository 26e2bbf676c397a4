// These functions compute an element at a time, nearly all in float64, so one copy serves every
// CPU.

#include <cmath>

#include "backends/cpu/pointwise/kernel-inl.h"
#include "backends/cpu/special/bessel_functions.h"
#include "backends/cpu/special/constants.h"
#include "backends/cpu/special/error_functions.h"
#include "backends/cpu/special/gamma_functions.h"
#include "backends/cpu/special/polynomials.h"
#include "kernels/digamma.h"
#include "kernels/erfinv.h"
#include "kernels/i0.h"
#include "kernels/igamma.h"
#include "kernels/igammac.h"
#include "kernels/lgamma.h"
#include "kernels/polygamma.h"
#include "kernels/special_airy_ai.h"
#include "kernels/special_bessel_j0.h"
#include "kernels/special_bessel_j1.h"
#include "kernels/special_bessel_y0.h"
#include "kernels/special_bessel_y1.h"
#include "kernels/special_chebyshev_polynomial_t.h"
#include "kernels/special_chebyshev_polynomial_u.h"
#include "kernels/special_chebyshev_polynomial_v.h"
#include "kernels/special_chebyshev_polynomial_w.h"
#include "kernels/special_entr.h"
#include "kernels/special_erfcx.h"
#include "kernels/special_hermite_polynomial_h.h"
#include "kernels/special_hermite_polynomial_he.h"
#include "kernels/special_i0e.h"
#include "kernels/special_i1.h"
#include "kernels/special_i1e.h"
#include "kernels/special_laguerre_polynomial_l.h"
#include "kernels/special_legendre_polynomial_p.h"
#include "kernels/special_log_ndtr.h"
#include "kernels/special_modified_bessel_k0.h"
#include "kernels/special_modified_bessel_k1.h"
#include "kernels/special_ndtri.h"
#include "kernels/special_scaled_modified_bessel_k0.h"
#include "kernels/special_scaled_modified_bessel_k1.h"
#include "kernels/special_shifted_chebyshev_polynomial_t.h"
#include "kernels/special_shifted_chebyshev_polynomial_u.h"
#include "kernels/special_shifted_chebyshev_polynomial_v.h"
#include "kernels/special_shifted_chebyshev_polynomial_w.h"
#include "kernels/special_spherical_bessel_j0.h"
#include "kernels/special_xlog1py.h"
#include "kernels/special_zeta.h"

namespace rush::cpu::special {
namespace {

using HWY_NAMESPACE::Costly;
using HWY_NAMESPACE::pointwise;

template <double (*kFunction)(double)>
struct Unary : Costly {
  static double scalar(double x) { return kFunction(x); }
};

template <double (*kFunction)(double, double)>
struct Binary : Costly {
  static double scalar(double x, double y) { return kFunction(x, y); }
};

template <int kFactor>
struct Hermite : Costly {
  template <std::floating_point T>
  static T scalar(T x, T degree) {
    return hermite<T>(kFactor, x, degree);
  }
};

template <double (*kFunction)(int, double), int kOrder>
double of_order(double x) {
  return kFunction(kOrder, x);
}

template <Chebyshev kKind>
double of_kind(double x, double degree) {
  return chebyshev(kKind, x, degree);
}

template <Chebyshev kKind>
double shifted(double x, double degree) {
  return chebyshev(kKind, 2 * x - 1, degree);
}

// As in PyTorch, an infinite phase gives NaN, though the amplitude is 0 there.
template <double (*kFunction)(double)>
double oscillating(double x) {
  return std::isinf(x) ? kNaN : kFunction(x);
}

double spherical_j0(double x) {
  if (std::isinf(x)) return 0;
  return x == 0 ? 1 : std::sin(x) / x;
}

double entropy(double x) {
  if (x < 0) return -kInfinity;
  return x == 0 ? 0 : -x * std::log(x);
}

double times_log1p(double x, double y) { return x == 0 && !std::isnan(y) ? 0 : x * std::log1p(y); }

void polygamma_kernel(int64_t n, const TensorBase& self, const TensorBase& out) {
  pointwise<Binary<polygamma>>(self, Scalar(n), out);
}

void set_kernels() {
  kernels::lgamma.set(kCPU, pointwise<Unary<log_gamma>>);
  kernels::digamma.set(kCPU, pointwise<Unary<digamma>>);
  kernels::erfinv.set(kCPU, pointwise<Unary<inverse_erf>>);
  kernels::i0.set(kCPU, pointwise<Unary<of_order<bessel_i, 0>>>);
  kernels::special_entr.set(kCPU, pointwise<Unary<entropy>>);
  kernels::special_erfcx.set(kCPU, pointwise<Unary<scaled_erfc>>);
  kernels::special_log_ndtr.set(kCPU, pointwise<Unary<log_normal_probability>>);
  kernels::special_ndtri.set(kCPU, pointwise<Unary<normal_quantile>>);
  kernels::special_i0e.set(kCPU, pointwise<Unary<of_order<scaled_bessel_i, 0>>>);
  kernels::special_i1.set(kCPU, pointwise<Unary<of_order<bessel_i, 1>>>);
  kernels::special_i1e.set(kCPU, pointwise<Unary<of_order<scaled_bessel_i, 1>>>);
  kernels::special_bessel_j0.set(kCPU, pointwise<Unary<oscillating<::j0>>>);
  kernels::special_bessel_j1.set(kCPU, pointwise<Unary<oscillating<::j1>>>);
  kernels::special_bessel_y0.set(kCPU, pointwise<Unary<oscillating<::y0>>>);
  kernels::special_bessel_y1.set(kCPU, pointwise<Unary<oscillating<::y1>>>);
  kernels::special_modified_bessel_k0.set(kCPU, pointwise<Unary<of_order<bessel_k, 0>>>);
  kernels::special_modified_bessel_k1.set(kCPU, pointwise<Unary<of_order<bessel_k, 1>>>);
  kernels::special_scaled_modified_bessel_k0.set(kCPU,
                                                 pointwise<Unary<of_order<scaled_bessel_k, 0>>>);
  kernels::special_scaled_modified_bessel_k1.set(kCPU,
                                                 pointwise<Unary<of_order<scaled_bessel_k, 1>>>);
  kernels::special_spherical_bessel_j0.set(kCPU, pointwise<Unary<spherical_j0>>);
  kernels::special_airy_ai.set(kCPU, pointwise<Unary<airy_ai>>);
  kernels::polygamma.set(kCPU, polygamma_kernel);
  kernels::igamma.set(kCPU, pointwise<Binary<lower_gamma_ratio>>);
  kernels::igammac.set(kCPU, pointwise<Binary<upper_gamma_ratio>>);
  kernels::special_zeta.set(kCPU, pointwise<Binary<hurwitz_zeta>>);
  kernels::special_xlog1py.set(kCPU, pointwise<Binary<times_log1p>>);
  kernels::special_chebyshev_polynomial_t.set(kCPU, pointwise<Binary<of_kind<Chebyshev::T>>>);
  kernels::special_chebyshev_polynomial_u.set(kCPU, pointwise<Binary<of_kind<Chebyshev::U>>>);
  kernels::special_chebyshev_polynomial_v.set(kCPU, pointwise<Binary<of_kind<Chebyshev::V>>>);
  kernels::special_chebyshev_polynomial_w.set(kCPU, pointwise<Binary<of_kind<Chebyshev::W>>>);
  kernels::special_shifted_chebyshev_polynomial_t.set(kCPU,
                                                      pointwise<Binary<shifted<Chebyshev::T>>>);
  kernels::special_shifted_chebyshev_polynomial_u.set(kCPU,
                                                      pointwise<Binary<shifted<Chebyshev::U>>>);
  kernels::special_shifted_chebyshev_polynomial_v.set(kCPU,
                                                      pointwise<Binary<shifted<Chebyshev::V>>>);
  kernels::special_shifted_chebyshev_polynomial_w.set(kCPU,
                                                      pointwise<Binary<shifted<Chebyshev::W>>>);
  kernels::special_hermite_polynomial_h.set(kCPU, pointwise<Hermite<2>>);
  kernels::special_hermite_polynomial_he.set(kCPU, pointwise<Hermite<1>>);
  kernels::special_laguerre_polynomial_l.set(kCPU, pointwise<Binary<laguerre>>);
  kernels::special_legendre_polynomial_p.set(kCPU, pointwise<Binary<legendre>>);
}

}  // namespace
}  // namespace rush::cpu::special

namespace rush::cpu {

void register_special_kernels() { special::set_kernels(); }

}  // namespace rush::cpu
