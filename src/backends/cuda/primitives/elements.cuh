#pragma once

#include "backends/cuda/device/memory.cuh"
#include "backends/cuda/primitives/elements.h"

namespace rush::cuda_backend {

/// Calls `body` with a pointer of the elements' type, which must be one that is computed as a
/// `Value`: float for the three narrow floating dtypes, int64 for integers and bools, or itself.
template <class Value, class Body>
__device__ __forceinline__ void with_pointer(const Elements& elements, Body body) {
  void* const data = elements.data;
  if constexpr (std::is_same_v<Value, float>) {
    if (elements.dtype == kFloat) return body(static_cast<float*>(data));
    if (elements.dtype == kHalf) return body(static_cast<Half*>(data));
    body(static_cast<BFloat16*>(data));
  } else if constexpr (std::is_same_v<Value, int64_t>) {
    if (elements.dtype == kLong) return body(static_cast<int64_t*>(data));
    if (elements.dtype == kInt) return body(static_cast<int32_t*>(data));
    if (elements.dtype == kShort) return body(static_cast<int16_t*>(data));
    if (elements.dtype == kChar) return body(static_cast<int8_t*>(data));
    if (elements.dtype == kByte) return body(static_cast<uint8_t*>(data));
    body(static_cast<bool*>(data));
  } else {
    body(static_cast<Value*>(data));
  }
}

/// One element of any ordinary dtype, or `absent` if there are none.
template <class To>
__device__ To read_element(const Elements& elements, int64_t index, To absent = To()) {
  return elements.data != nullptr ? load_as<To>(elements.data, elements.dtype, index) : absent;
}

/// Does nothing if there are no elements.
template <class From>
__device__ void write_element(const Elements& elements, int64_t index, From value) {
  if (elements.data != nullptr) store_as(elements.data, elements.dtype, index, value);
}

}  // namespace rush::cuda_backend
