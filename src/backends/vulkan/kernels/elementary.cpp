// Exponentials, trigonometry, and the special functions that follow from the shaders' own.

#include <numbers>

#include "backends/vulkan/kernels/pointwise.h"
#include "kernels/acos.h"
#include "kernels/acosh.h"
#include "kernels/asin.h"
#include "kernels/asinh.h"
#include "kernels/atan.h"
#include "kernels/atan2.h"
#include "kernels/atanh.h"
#include "kernels/cos.h"
#include "kernels/cosh.h"
#include "kernels/digamma.h"
#include "kernels/erf.h"
#include "kernels/erfc.h"
#include "kernels/erfinv.h"
#include "kernels/exp.h"
#include "kernels/exp2.h"
#include "kernels/expm1.h"
#include "kernels/hypot.h"
#include "kernels/lgamma.h"
#include "kernels/log.h"
#include "kernels/log10.h"
#include "kernels/log1p.h"
#include "kernels/log2.h"
#include "kernels/sin.h"
#include "kernels/sinh.h"
#include "kernels/special_entr.h"
#include "kernels/special_erfcx.h"
#include "kernels/special_log_ndtr.h"
#include "kernels/special_ndtri.h"
#include "kernels/special_spherical_bessel_j0.h"
#include "kernels/special_xlog1py.h"
#include "kernels/tan.h"
#include "kernels/tanh.h"

namespace rush::vulkan_backend {
namespace {

constexpr double kRootOfHalf = 1 / std::numbers::sqrt2;

Term log10(const Term& x) { return log(x) * std::numbers::log10e; }
Term tan(const Term& x) { return Term(kSin, {x}) / Term(kCos, {x}); }
Term other_leg(const Term& x) { return sqrt((1 - x) * (1 + x)); }
Term asin(const Term& x) { return {kAtan2, {x, other_leg(x)}}; }
Term acos(const Term& x) { return {kAtan2, {other_leg(x), x}}; }
Term atan(const Term& x) { return {kAtan2, {x, 1}}; }
Term atanh(const Term& x) { return (log1p(x) - log1p(-x)) / 2; }

Term entr(const Term& x) { return where(x <= 0, where(x < 0, -kInfinity, 0), -x * log(x)); }
Term xlog1py(const Term& x, const Term& y) {
  return x * log1p(where(equal(x, 0), where(is_nan(y), y, 0), y));
}

// Near 0 the complement has lost the digits, and a step of Newton's method restores them.
Term erfinv(const Term& y) {
  const Term x(kCopysign, {Term(kErfcinv, {1 - abs(y)}), y});
  const Term correction = (Term(kErf, {x}) - y) * exp(x * x) / (2 * std::numbers::inv_sqrtpi);
  return where(abs(y) < 0.5, x - correction, x);
}

Term ndtri(const Term& p) {
  const Term size = Term(kErfcinv, {2 * minimum(p, 1 - p)}) * std::numbers::sqrt2;
  return where(equal(p, 0.5), 0, Term(kCopysign, {size, p - 0.5}));
}

Term log_ndtr(const Term& x) {
  const Term t = x * kRootOfHalf;
  return where(x < -1, log(Term(kErfcx, {-t}) / 2) - t * t, log1p(Term(kErfc, {t}) / -2));
}

Term spherical_bessel_j0(const Term& x) {
  return where(equal(abs(x), kInfinity), 0, where(equal(x, 0), 1, Term(kSin, {x}) / x));
}

}  // namespace

void register_elementary_kernels() {
  kernels::exp.set(kVulkan, pointwise<kExp>);
  kernels::exp2.set(kVulkan, pointwise<kExp2>);
  kernels::expm1.set(kVulkan, pointwise<kExpm1>);
  kernels::log.set(kVulkan, pointwise<kLog>);
  kernels::log2.set(kVulkan, pointwise<kLog2>);
  kernels::log10.set(kVulkan, pointwise<log10>);
  kernels::log1p.set(kVulkan, pointwise<kLog1p>);
  kernels::sin.set(kVulkan, pointwise<kSin>);
  kernels::cos.set(kVulkan, pointwise<kCos>);
  kernels::tan.set(kVulkan, pointwise<tan>);
  kernels::asin.set(kVulkan, pointwise<asin>);
  kernels::acos.set(kVulkan, pointwise<acos>);
  kernels::atan.set(kVulkan, pointwise<atan>);
  kernels::atan2.set(kVulkan, pointwise<kAtan2>);
  kernels::hypot.set(kVulkan, pointwise<kHypot>);
  kernels::sinh.set(kVulkan, pointwise<kSinh>);
  kernels::cosh.set(kVulkan, pointwise<kCosh>);
  kernels::tanh.set(kVulkan, pointwise<vulkan_backend::tanh>);
  kernels::asinh.set(kVulkan, pointwise<kAsinh>);
  kernels::acosh.set(kVulkan, pointwise<kAcosh>);
  kernels::atanh.set(kVulkan, pointwise<atanh>);
  kernels::erf.set(kVulkan, pointwise<kErf>);
  kernels::erfc.set(kVulkan, pointwise<kErfc>);
  kernels::erfinv.set(kVulkan, pointwise<erfinv>);
  kernels::lgamma.set(kVulkan, pointwise<kLgamma>);
  kernels::digamma.set(kVulkan, pointwise<kDigamma>);
  kernels::special_entr.set(kVulkan, pointwise<entr>);
  kernels::special_erfcx.set(kVulkan, pointwise<kErfcx>);
  kernels::special_ndtri.set(kVulkan, pointwise<ndtri>);
  kernels::special_log_ndtr.set(kVulkan, pointwise<log_ndtr>);
  kernels::special_xlog1py.set(kVulkan, pointwise<xlog1py>);
  kernels::special_spherical_bessel_j0.set(kVulkan, pointwise<spherical_bessel_j0>);
}

}  // namespace rush::vulkan_backend
