#pragma once

#include <cuda_runtime.h>

#include <cstdint>

namespace rush::cuda_backend {

/// The items below `count` that this thread takes under a `grid_stride_geometry`:
///   for (const int64_t i : ThreadItems(count)) ...
/// With a `team`, a power of two, so many neighbouring threads take each item together.
class ThreadItems {
 public:
  __device__ explicit ThreadItems(int64_t count, unsigned team = 1)
      : item_((blockIdx.x * blockDim.x + threadIdx.x) / team),
        step_(gridDim.x * blockDim.x / team),
        count_(count) {}

  struct End {};
  __device__ ThreadItems begin() const { return *this; }
  __device__ End end() const { return {}; }
  __device__ bool operator!=(End) const { return item_ < count_; }
  __device__ int64_t operator*() const { return item_; }
  __device__ void operator++() { item_ += step_; }

 private:
  int64_t item_;
  unsigned step_;
  int64_t count_;
};

/// The first number from `first` to just below `end` for which `holds` is true, or else `end`. It
/// must hold for all later ones too.
template <class Index, class Predicate>
__device__ Index first_where(Index first, Index end, Predicate holds) {
  while (first < end) {
    const Index middle = first + (end - first) / 2;
    if (holds(middle)) {
      end = middle;
    } else {
      first = middle + 1;
    }
  }
  return first;
}

}  // namespace rush::cuda_backend
