#pragma once

// The functions of CUDA's math library that C's lacks.

#include <math.h>
#include <stdlib.h>

#include <climits>
#include <numbers>
#include <type_traits>

template <class A, class B>
  requires std::is_arithmetic_v<A> && std::is_arithmetic_v<B>
auto min(A a, B b) {
  using Common = decltype(a + b);
  if constexpr (std::is_floating_point_v<Common>) return fmin(Common(a), Common(b));
  return Common(b) < Common(a) ? Common(b) : Common(a);
}

template <class A, class B>
  requires std::is_arithmetic_v<A> && std::is_arithmetic_v<B>
auto max(A a, B b) {
  using Common = decltype(a + b);
  if constexpr (std::is_floating_point_v<Common>) return fmax(Common(a), Common(b));
  return Common(b) > Common(a) ? Common(b) : Common(a);
}

// Newer C libraries declare some of these, in just this way.
extern "C" {
double rsqrt(double x) noexcept;
double sinpi(double x) noexcept;
double cospi(double x) noexcept;
double erfinv(double x) noexcept;
double erfcinv(double x) noexcept;
double erfcx(double x) noexcept;
double normcdf(double x) noexcept;
double normcdfinv(double x) noexcept;
double cyl_bessel_i0(double x) noexcept;
double cyl_bessel_i1(double x) noexcept;
float rsqrtf(float x) noexcept;
float sinpif(float x) noexcept;
float cospif(float x) noexcept;
}

inline float erfinvf(float x) { return static_cast<float>(erfinv(x)); }
inline float erfcinvf(float x) { return static_cast<float>(erfcinv(x)); }
inline float erfcxf(float x) { return static_cast<float>(erfcx(x)); }
inline float normcdff(float x) { return static_cast<float>(normcdf(x)); }
inline float normcdfinvf(float x) { return static_cast<float>(normcdfinv(x)); }
inline float cyl_bessel_i0f(float x) { return static_cast<float>(cyl_bessel_i0(x)); }
inline float cyl_bessel_i1f(float x) { return static_cast<float>(cyl_bessel_i1(x)); }

inline float rsqrt(float x) { return rsqrtf(x); }
inline float sinpi(float x) { return sinpif(x); }
inline float cospi(float x) { return cospif(x); }
inline float erfinv(float x) { return erfinvf(x); }
inline float erfcinv(float x) { return erfcinvf(x); }
inline float erfcx(float x) { return erfcxf(x); }
inline float normcdf(float x) { return normcdff(x); }
inline float normcdfinv(float x) { return normcdfinvf(x); }
inline float cyl_bessel_i0(float x) { return cyl_bessel_i0f(x); }
inline float cyl_bessel_i1(float x) { return cyl_bessel_i1f(x); }

inline void sincos(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
inline void sincospi(double x, double* sine, double* cosine) {
  *sine = sinpi(x);
  *cosine = cospi(x);
}
inline void sincospif(float x, float* sine, float* cosine) {
  *sine = sinpif(x);
  *cosine = cospif(x);
}
inline void sincospi(float x, float* sine, float* cosine) { sincospif(x, sine, cosine); }

namespace rush::simulator {

// The fast intrinsics are built from the same steps as on a GPU, so their errors grow likewise.
inline float fast_exp(float x) { return exp2f(x * std::numbers::log2e_v<float>); }
inline float fast_log(float x) { return log2f(x) * std::numbers::ln2_v<float>; }
inline float fast_pow(float x, float y) { return exp2f(y * log2f(x)); }

/// Keeps the compiler from fusing the operation that gave `value` with the next one.
template <class T>
T rounded(T value) {
  const volatile T stored = value;
  return stored;
}

}  // namespace rush::simulator

// Macros, since the C library declares these names for its own use.
#define __expf rush::simulator::fast_exp
#define __logf rush::simulator::fast_log
#define __powf rush::simulator::fast_pow
#define __log2f log2f
#define __sinf sinf
#define __cosf cosf
#define __sincosf sincosf

inline float __fdividef(float x, float y) { return fabsf(y) > 0x1p126F ? x * 0 * (1 / y) : x / y; }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
inline float __frcp_rn(float x) { return 1 / x; }
inline float __fsqrt_rn(float x) { return sqrtf(x); }
inline float __frsqrt_rn(float x) { return rsqrtf(x); }
inline float __fdiv_rn(float x, float y) { return x / y; }
inline float __fmaf_rn(float x, float y, float z) { return fmaf(x, y, z); }
inline float __fmul_rn(float x, float y) { return rush::simulator::rounded(x * y); }
inline float __fadd_rn(float x, float y) {
  return rush::simulator::rounded(x) + rush::simulator::rounded(y);
}
inline float __fsub_rn(float x, float y) { return __fadd_rn(x, -y); }
inline double __dmul_rn(double x, double y) { return rush::simulator::rounded(x * y); }
inline double __dadd_rn(double x, double y) {
  return rush::simulator::rounded(x) + rush::simulator::rounded(y);
}
inline double __dsub_rn(double x, double y) { return __dadd_rn(x, -y); }

/// It saturates, and NaN gives 0.
inline int __float2int_rz(float x) {
  if (isnan(x)) return 0;
  return x >= 0x1p31F ? INT_MAX : x <= -0x1p31F ? INT_MIN : static_cast<int>(x);
}
inline int __float2int_rn(float x) { return __float2int_rz(nearbyintf(x)); }
inline int __float2int_rd(float x) { return __float2int_rz(floorf(x)); }
inline int __float2int_ru(float x) { return __float2int_rz(ceilf(x)); }
