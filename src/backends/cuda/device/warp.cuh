#pragma once

// What the lanes of a warp do together. All 32 must make each call, in a one-dimensional block.

#include <cuda_runtime.h>

#include <cstring>
#include <type_traits>

#include "backends/cuda/runtime/geometry.h"

namespace rush::cuda_backend {

inline constexpr unsigned kAllLanes = 0xFFFFFFFF;

__device__ inline int lane_index() { return static_cast<int>(threadIdx.x % kWarpSize); }
__device__ inline int warp_index() { return static_cast<int>(threadIdx.x / kWarpSize); }

struct Plus {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return a + b;
  }
};

/// Moves a value of any plain type, one register at a time.
template <class T, class Shuffle>
__device__ T shuffle_words(T value, Shuffle shuffle) {
  static_assert(std::is_trivially_copyable_v<T>);
  constexpr int kWords = (sizeof(T) + sizeof(unsigned) - 1) / sizeof(unsigned);
  unsigned words[kWords] = {};
  memcpy(words, &value, sizeof(T));
#pragma unroll
  for (int i = 0; i < kWords; ++i) words[i] = shuffle(words[i]);
  memcpy(static_cast<void*>(&value), words, sizeof(T));
  return value;
}

/// The value of `lane`.
template <class T>
__device__ T shuffle_from(T value, int lane) {
  return shuffle_words(value, [=](unsigned word) { return __shfl_sync(kAllLanes, word, lane); });
}

/// The value of the lane whose index differs in the bits of `mask`.
template <class T>
__device__ T shuffle_xor(T value, int mask) {
  return shuffle_words(value,
                       [=](unsigned word) { return __shfl_xor_sync(kAllLanes, word, mask); });
}

/// The value of the lane `distance` below, or the caller's own if there is none.
template <class T>
__device__ T shuffle_up(T value, int distance) {
  return shuffle_words(value,
                       [=](unsigned word) { return __shfl_up_sync(kAllLanes, word, distance); });
}

/// Combines the values of each group of `width` neighbouring lanes, a power of two. Every lane gets
/// its group's result, to the last bit if `combine` is commutative.
template <class T, class Combine>
__device__ T warp_reduce(T value, Combine combine, int width = kWarpSize) {
  for (int mask = width / 2; mask > 0; mask /= 2) value = combine(value, shuffle_xor(value, mask));
  return value;
}

template <class T>
__device__ T warp_sum(T value, int width = kWarpSize) {
  return warp_reduce(value, Plus(), width);
}

/// The values of the lanes up to and including this one, as `combine(earlier, later)`.
template <class T, class Combine>
__device__ T warp_inclusive_scan(T value, Combine combine) {
  for (int distance = 1; distance < kWarpSize; distance *= 2) {
    const T earlier = shuffle_up(value, distance);
    if (lane_index() >= distance) value = combine(earlier, value);
  }
  return value;
}

}  // namespace rush::cuda_backend
