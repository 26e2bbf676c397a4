#pragma once

// What the threads of a block do together. All of them must make each call, in a one-dimensional
// block of whole warps. Values are plain types with no initialisers, which shared memory can hold.

#include "backends/cuda/device/warp.cuh"

namespace rush::cuda_backend {

inline constexpr int kMaxWarpsPerBlock = 32;

__device__ inline int warp_count() { return static_cast<int>(blockDim.x / kWarpSize); }

/// Combines the values of all threads, in an order that the block's size fixes. Every thread gets
/// the same result.
template <class T, class Combine>
__device__ T block_reduce(T value, Combine combine) {
  __shared__ T of_warps[kMaxWarpsPerBlock];
  value = warp_reduce(value, combine);
  if (lane_index() == 0) of_warps[warp_index()] = value;
  __syncthreads();
  T result = of_warps[0];
#pragma unroll 1
  for (int warp = 1; warp < warp_count(); ++warp) result = combine(result, of_warps[warp]);
  // The next call writes to the same memory.
  __syncthreads();
  return result;
}

template <class T>
__device__ T block_sum(T value) {
  return block_reduce(value, Plus());
}

template <class T>
struct BlockScan {
  /// Of the threads before this one.
  T before;
  T total;
};

/// An exclusive scan in the order of the threads, as `combine(earlier, later)`, from `start`.
template <class T, class Combine>
__device__ BlockScan<T> block_scan(T value, T start, Combine combine) {
  __shared__ T of_warps[kMaxWarpsPerBlock];
  const T inclusive = warp_inclusive_scan(value, combine);
  const T of_earlier_lanes = shuffle_up(inclusive, 1);
  if (lane_index() == kWarpSize - 1) of_warps[warp_index()] = inclusive;
  __syncthreads();
  BlockScan<T> scan{start, start};
#pragma unroll 1
  for (int warp = 0; warp < warp_count(); ++warp) {
    if (warp == warp_index()) scan.before = scan.total;
    scan.total = combine(scan.total, of_warps[warp]);
  }
  if (lane_index() > 0) scan.before = combine(scan.before, of_earlier_lanes);
  // The next call writes to the same memory.
  __syncthreads();
  return scan;
}

}  // namespace rush::cuda_backend
