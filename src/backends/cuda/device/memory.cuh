#pragma once

// Loads that give the compute type and stores that take it: of one element, of a pack, and of an
// element whose dtype is known only at run time.

#include "backends/cuda/device/element.cuh"
#include "backends/cuda/device/pack.h"

namespace rush::cuda_backend {

template <class T>
__device__ __forceinline__ Compute<T> load(const T* address) {
  return static_cast<Compute<T>>(widen(*reinterpret_cast<const Stored<T>*>(address)));
}

template <class T>
__device__ __forceinline__ void store(T* address, Compute<T> value) {
  *address = narrow<T>(value);
}

/// The elements as they are. `address` is aligned to the pack's size, or to 16 bytes if less.
template <int kCount, class T>
__device__ __forceinline__ Pack<T, kCount> load_raw_pack(const T* address) {
  return *reinterpret_cast<const Pack<T, kCount>*>(address);
}

template <class T, int kCount>
__device__ __forceinline__ void store_raw_pack(T* address, const Pack<T, kCount>& pack) {
  *reinterpret_cast<Pack<T, kCount>*>(address) = pack;
}

template <int kCount, class T>
__device__ __forceinline__ Pack<Compute<T>, kCount> load_pack(const T* address) {
  const auto raw = load_raw_pack<kCount>(reinterpret_cast<const Stored<T>*>(address));
  Pack<Compute<T>, kCount> values;
#pragma unroll
  for (int i = 0; i < kCount; ++i) values[i] = static_cast<Compute<T>>(widen(raw[i]));
  return values;
}

template <class T, int kCount>
__device__ __forceinline__ void store_pack(T* address, const Pack<Compute<T>, kCount>& values) {
  Pack<T, kCount> raw;
#pragma unroll
  for (int i = 0; i < kCount; ++i) raw[i] = narrow<T>(values[i]);
  store_raw_pack(address, raw);
}

/// Calls `body(T{})` with the element type of an ordinary dtype, inside a kernel. Every thread
/// takes the same branch, so it costs a few instructions, but the body is compiled ten times.
template <class Body>
__device__ __forceinline__ auto switch_on_dtype(ScalarType dtype, Body body) {
  switch (dtype) {
    case kBool:
      return body(bool{});
    case kByte:
      return body(uint8_t{});
    case kChar:
      return body(int8_t{});
    case kShort:
      return body(int16_t{});
    case kInt:
      return body(int32_t{});
    case kLong:
      return body(int64_t{});
    case kHalf:
      return body(Half{});
    case kBFloat16:
      return body(BFloat16{});
    case kDouble:
      return body(double{});
    default:
      return body(float{});
  }
}

/// Element `index` of an array of any ordinary dtype, as a `To`.
template <class To>
__device__ __forceinline__ To load_as(const void* data, ScalarType dtype, int64_t index) {
  return switch_on_dtype(dtype, [&](auto element) {
    return convert<To>(load(static_cast<const decltype(element)*>(data) + index));
  });
}

template <class From>
__device__ __forceinline__ void store_as(void* data, ScalarType dtype, int64_t index, From value) {
  switch_on_dtype(dtype, [&](auto element) {
    using To = decltype(element);
    static_cast<To*>(data)[index] = convert<To>(value);
  });
}

/// `load_as` for float32, float16 and bfloat16 alone, which is far less code.
__device__ __forceinline__ float load_as_float(const void* data, ScalarType dtype, int64_t index) {
  if (dtype == kFloat) return static_cast<const float*>(data)[index];
  if (dtype == kHalf) return load(static_cast<const Half*>(data) + index);
  return load(static_cast<const BFloat16*>(data) + index);
}

__device__ __forceinline__ void store_from_float(void* data, ScalarType dtype, int64_t index,
                                                 float value) {
  if (dtype == kFloat) return store(static_cast<float*>(data) + index, value);
  if (dtype == kHalf) return store(static_cast<Half*>(data) + index, value);
  store(static_cast<BFloat16*>(data) + index, value);
}

}  // namespace rush::cuda_backend
