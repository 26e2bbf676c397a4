#pragma once

#include <rushlight/scalar_type.h>

#include "core/host_device.h"

namespace rush::cuda_backend {

/// The types that a kernel can read or write, of which it learns one at run time. Every thread
/// takes the same branch, so the choice costs a few instructions, and no further instance.
template <class First, class... Rest>
struct ElementTypes {
  static constexpr bool has(ScalarType dtype) {
    return dtype == dtype_of<First>() || ((dtype == dtype_of<Rest>()) || ...);
  }

  /// Calls `body(T{})` with the element type of `dtype`, which must be among them.
  template <class Body>
  RUSH_HOST_DEVICE static void visit(ScalarType dtype, const Body& body) {
    if constexpr (sizeof...(Rest) > 0) {
      constexpr ScalarType kFirst = dtype_of<First>();
      if (dtype != kFirst) return ElementTypes<Rest...>::visit(dtype, body);
    }
    body(First{});
  }
};

using OrdinaryTypes =
    ElementTypes<float, Half, BFloat16, bool, int64_t, double, int32_t, uint8_t, int8_t, int16_t>;
using IntegerTypes = ElementTypes<int64_t, bool, int32_t, uint8_t, int8_t, int16_t>;
using FloatingTypes = ElementTypes<float, Half, BFloat16, double>;

}  // namespace rush::cuda_backend
