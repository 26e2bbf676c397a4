#pragma once

#include <cstddef>

#include <rushlight/scalar_type.h>

namespace rush::cpu {

/// Calls `body` with the bytes of an element of `dtype`, for a loop that only moves elements:
///   visit_element_size(dtype, [&]<size_t kBytes>() { ... });
template <class Body>
decltype(auto) visit_element_size(ScalarType dtype, Body&& body) {
  switch (elementSize(dtype)) {
    case 1:
      return body.template operator()<1>();
    case 2:
      return body.template operator()<2>();
    case 4:
      return body.template operator()<4>();
    case 8:
      return body.template operator()<8>();
    default:
      return body.template operator()<16>();
  }
}

}  // namespace rush::cpu
