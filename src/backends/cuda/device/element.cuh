#pragma once

// Elements are the library's own types (`Half`, `BFloat16`, `Complex`). Convert them with the
// functions here, which take one instruction: their implicit conversions work bit by bit.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>
#include <limits>
#include <type_traits>

#include <rushlight/scalar_type.h>

#include "core/float8_codes.h"

namespace rush::cuda_backend {

template <class T>
inline constexpr bool kIsHalfType = std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>;

template <class T>
inline constexpr bool kIsFloat8 = false;
template <detail::Float8Format kFormat>
inline constexpr bool kIsFloat8<detail::Float8<kFormat>> = true;

template <detail::Float8Format kFormat>
constexpr detail::Float8Format format_of(detail::Float8<kFormat> /*element*/) {
  return kFormat;
}

/// The type that arithmetic on `T` is done in.
template <class T>
using Compute = std::conditional_t<kIsHalfType<T> || kIsFloat8<T>, float, T>;

/// How a `T` is read. A file or a reinterpreting view may hold other bools than 0 and 1.
template <class T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;

template <class T>
__device__ __forceinline__ Compute<T> widen(T value) {
  if constexpr (std::is_same_v<T, Half>) {
    return __half2float(__half(__half_raw{value.x}));
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return __bfloat162float(__nv_bfloat16(__nv_bfloat16_raw{value.x}));
  } else if constexpr (kIsFloat8<T>) {
    return float8_codes::decode(value.x, format_of(value));
  } else {
    return value;
  }
}

/// Rounds to nearest, ties to even.
template <class T>
__device__ __forceinline__ T narrow(Compute<T> value) {
  if constexpr (kIsHalfType<T>) {
    T result;
    if constexpr (std::is_same_v<T, Half>) {
      result.x = __half_raw(__float2half_rn(value)).x;
    } else {
      result.x = __nv_bfloat16_raw(__float2bfloat16_rn(value)).x;
    }
    return result;
  } else if constexpr (kIsFloat8<T>) {
    T result{};
    result.x = float8_codes::encode(value, format_of(result));
    return result;
  } else {
    return value;
  }
}

/// C++ leaves NaN and values out of range undefined. This gives what the CPU back end gives.
template <class Integer, class Real>
__device__ __forceinline__ Integer truncate(Real value) {
  using Wide =
      std::conditional_t<sizeof(Integer) == 8 || std::is_unsigned_v<Integer>, int64_t, int32_t>;
  constexpr auto kLowest = static_cast<Real>(std::numeric_limits<Wide>::min());
  if constexpr (std::is_same_v<Integer, uint64_t>) {
    if (value >= -kLowest && value < -2 * kLowest) return static_cast<Integer>(value);
  }
  const bool fits = value > kLowest && value < -kLowest;
  return static_cast<Integer>(static_cast<Wide>(fits ? value : kLowest));
}

/// The cast between any two element types.
template <class To, class From>
__device__ __forceinline__ To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (ComplexNumber<To>) {
    using Part = typename To::value_type;
    if constexpr (ComplexNumber<From>) {
      return To(convert<Part>(value.real()), convert<Part>(value.imag()));
    } else {
      return To(convert<Part>(value), Part{});
    }
  } else if constexpr (ComplexNumber<From>) {
    if constexpr (std::is_same_v<To, bool>) {
      return widen(value.real()) != 0 || widen(value.imag()) != 0;
    } else {
      return convert<To>(value.real());
    }
  } else if constexpr (std::is_same_v<To, bool>) {
    return widen(value) != 0;
  } else if constexpr (std::is_integral_v<To> && !std::is_integral_v<From>) {
    return truncate<To>(widen(value));
  } else {
    return narrow<To>(static_cast<Compute<To>>(widen(value)));
  }
}

}  // namespace rush::cuda_backend
