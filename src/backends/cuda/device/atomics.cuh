#pragma once

// Atomic updates of elements of 2, 4 or 8 bytes, in global or shared memory. The order in which
// threads arrive varies, and with it the rounding of a floating-point sum or product. There are
// none for single bytes: the hardware would have to touch their neighbours.

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cstdint>
#include <cstring>
#include <type_traits>

#include <rushlight/half.h>

namespace rush::cuda_backend {

/// The unsigned type of `T`'s size that `atomicCAS` takes.
template <class T>
using AtomicWord =
    std::conditional_t<sizeof(T) == 2, unsigned short,
                       std::conditional_t<sizeof(T) == 4, unsigned int, unsigned long long>>;

/// Replaces `*target` by `update(*target)`. `update` may be called several times.
template <class T, class Update>
__device__ void atomic_update(T* target, Update update) {
  using Word = AtomicWord<T>;
  static_assert(sizeof(T) == sizeof(Word));
  auto* const word = reinterpret_cast<Word*>(target);
  Word seen = *static_cast<volatile Word*>(word);
  // Bits are compared, not values, or a NaN would never match itself.
  while (true) {
    T value;
    memcpy(static_cast<void*>(&value), &seen, sizeof(T));
    value = update(value);
    Word wanted;
    memcpy(&wanted, &value, sizeof(T));
    if (wanted == seen) return;
    const Word found = atomicCAS(word, seen, wanted);
    if (found == seen) return;
    seen = found;
  }
}

/// Integers wrap. Half types are rounded after each term.
template <class T>
__device__ void atomic_add(T* target, T value) {
  if constexpr (std::is_same_v<T, Half>) {
    atomicAdd(reinterpret_cast<__half*>(target), __half(__half_raw{value.x}));
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    atomicAdd(reinterpret_cast<__nv_bfloat16*>(target), __nv_bfloat16(__nv_bfloat16_raw{value.x}));
  } else if constexpr (!std::is_integral_v<T>) {
    atomicAdd(target, value);
  } else if constexpr (sizeof(T) == 2) {
    atomic_update(target, [value](T kept) { return static_cast<T>(kept + value); });
  } else {
    atomicAdd(reinterpret_cast<AtomicWord<T>*>(target), static_cast<AtomicWord<T>>(value));
  }
}

}  // namespace rush::cuda_backend
