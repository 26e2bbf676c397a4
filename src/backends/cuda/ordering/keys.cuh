#pragma once

#include "backends/cuda/primitives/elements.cuh"
#include "ops/reduction/order_keys.h"

namespace rush::cuda_backend {

/// How many of a key's highest bits can differ.
inline int key_bits(ScalarType dtype) { return elementSize(dtype) == 8 ? 64 : 32; }

/// Keys are in the order of the elements, of any ordinary dtype. NaN is the largest.
__device__ inline int64_t key_at(const Elements& elements, int64_t offset) {
  return switch_on_dtype(elements.dtype, [&](auto element) {
    using T = decltype(element);
    const auto value = load(static_cast<const T*>(elements.data) + offset);
    if constexpr (std::is_integral_v<T>) {
      return static_cast<int64_t>(value) << (sizeof(T) == 8 ? 0 : 32);
    } else {
      return key_of(value);
    }
  });
}

__device__ inline bool is_key_of_nan(int64_t key, ScalarType dtype) {
  return isFloatingType(dtype) && key == (dtype == kDouble ? key_of(double{NAN}) : key_of(NAN));
}

/// Between arrays of one dtype, bit for bit.
__device__ inline void copy_element(const Elements& from, int64_t from_offset, void* to,
                                    int64_t to_offset) {
  const auto copy_as = [&](auto word) {
    using Word = decltype(word);
    static_cast<Word*>(to)[to_offset] = static_cast<const Word*>(from.data)[from_offset];
  };
  const size_t bytes = switch_on_dtype(from.dtype, [](auto element) { return sizeof(element); });
  if (bytes == 1) return copy_as(uint8_t{});
  if (bytes == 2) return copy_as(uint16_t{});
  if (bytes == 4) return copy_as(uint32_t{});
  copy_as(uint64_t{});
}

}  // namespace rush::cuda_backend
