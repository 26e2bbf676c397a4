#pragma once

// Picks a kernel's instance on the host. Unlike `core/visit_dtype.h`, this takes the list of types
// to instantiate, and includes no formatting library for nvcc to parse.

#include <cstddef>
#include <cstdint>

#include <rushlight/scalar_type.h>

#include "backends/cuda/device/pack.h"

namespace rush {
[[noreturn]] void fail_unsupported_dtype(ScalarType dtype);
}

namespace rush::cuda_backend {

/// Calls `body` with the type that is the element of `dtype`, and throws if none is:
///   visit_among<float, Half>(dtype, [&]<class T>() { launch(kernel<T>, ...); });
template <class First, class... Rest, class Body>
decltype(auto) visit_among(ScalarType dtype, Body&& body) {
  if (dtype == dtype_of<First>()) return body.template operator()<First>();
  if constexpr (sizeof...(Rest) > 0) {
    return visit_among<Rest...>(dtype, body);
  } else {
    fail_unsupported_dtype(dtype);
  }
}

template <class Body>
decltype(auto) visit_float_types(ScalarType dtype, Body&& body) {
  return visit_among<float, Half, BFloat16, double>(dtype, body);
}

template <class Body>
decltype(auto) visit_ordinary_types(ScalarType dtype, Body&& body) {
  return visit_among<float, Half, BFloat16, double, int64_t, int32_t, int16_t, int8_t, uint8_t,
                     bool>(dtype, body);
}

/// Calls `body` with a type of 1, 2, 4, 8 or 16 `bytes`, for kernels that only move elements. It is
/// aligned to its size, which a complex tensor that views real numbers need not be.
template <class Body>
decltype(auto) visit_word(size_t bytes, Body&& body) {
  switch (bytes) {
    case 1:
      return body.template operator()<uint8_t>();
    case 2:
      return body.template operator()<uint16_t>();
    case 4:
      return body.template operator()<uint32_t>();
    case 8:
      return body.template operator()<uint64_t>();
    default:
      return body.template operator()<Pack<uint32_t>>();
  }
}

}  // namespace rush::cuda_backend
