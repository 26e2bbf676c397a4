#pragma once

// How a kernel finds one head's matrices, and reads and writes their rows.

#include "backends/cuda/attention/problem.h"
#include "backends/cuda/device/memory.cuh"

namespace rush::cuda_backend {

/// Neighbouring elements of a row, as many as one load of `T` brings.
template <class T>
using Features = Pack<float, kPackSize<T>>;

template <class T>
__device__ __forceinline__ Features<T> widen_all(const Pack<T>& raw) {
  Features<T> features;
#pragma unroll
  for (int i = 0; i < kPackSize<T>; ++i) features[i] = widen(raw[i]);
  return features;
}

/// As `store_raw_pack`, which nvcc 13.0 turns into a store for each element inside these kernels.
/// It keeps the store of one wide integer whole.
template <class T>
__device__ __forceinline__ void store_whole(T* address, const Pack<T>& pack) {
  using Bits = std::conditional_t<kIsHalfType<T>, uint16_t, uint32_t>;
  constexpr int kPerWord = sizeof(uint64_t) / sizeof(T);
  uint64_t words[2] = {};
#pragma unroll
  for (int i = 0; i < kPackSize<T>; ++i) {
    const uint64_t bits = __builtin_bit_cast(Bits, pack[i]);
    words[i / kPerWord] |= bits << (i % kPerWord * 8 * sizeof(T));
  }
  *reinterpret_cast<__uint128_t*>(address) = __uint128_t{words[1]} << 64 | words[0];
}

/// The same, as `store_pack`.
template <class T, int kCount>
__device__ __forceinline__ void store_whole_packs(T* address, const Pack<float, kCount>& values) {
#pragma unroll
  for (int first = 0; first < kCount; first += kPackSize<T>) {
    Pack<T> pack;
#pragma unroll
    for (int i = 0; i < kPackSize<T>; ++i) pack[i] = narrow<T>(values[first + i]);
    store_whole(address + first, pack);
  }
}

// The ways for rows that are not packed stay out of line, which keeps the kernels' loops short.

template <class T>
__device__ __attribute__((noinline)) Pack<T> gather_pack(const T* first, int64_t stride,
                                                         int count) {
  Pack<T> pack = {};
#pragma unroll
  for (int i = 0; i < kPackSize<T>; ++i) {
    if (i < count) pack[i] = first[i * stride];
  }
  return pack;
}

template <class T>
__device__ __attribute__((noinline)) void scatter_pack(T* first, int64_t stride, int count,
                                                       Features<T> features) {
#pragma unroll
  for (int i = 0; i < kPackSize<T>; ++i) {
    if (i < count) store(first + i * stride, features[i]);
  }
}

template <class T>
struct HeadMatrix {
  T* data;
  int64_t row_stride;
  int64_t column_stride;
  int width;
  bool is_packed;

  __device__ T* at(int row, int column = 0) const {
    return data + row * row_stride + column * column_stride;
  }

  /// Zeros past the end of the row. `column` is a multiple of the pack's size.
  __device__ Pack<T> read(int row, int column) const {
    if (column >= width) return {};
    if (is_packed) return load_raw_pack<kPackSize<T>>(data + row * row_stride + column);
    return gather_pack<T>(at(row, column), column_stride, width - column);
  }

  /// Nothing past the end of the row.
  __device__ void write(int row, int column, const Features<T>& features) const {
    if (column >= width) return;
    if (is_packed) return store_whole_packs(data + row * row_stride + column, features);
    scatter_pack(at(row, column), column_stride, width - column, features);
  }
};

class Head {
 public:
  __device__ Head(const AttentionProblem& problem, int index) : index_(index) {
#pragma unroll
    for (int dim = 0; dim < kMostHeadDims; ++dim) {
      const int outer = index < problem.head_sizes[dim] ? 0 : index / problem.head_sizes[dim];
      place_[dim] = index - outer * problem.head_sizes[dim];
      index = outer;
    }
  }

  __device__ int index() const { return index_; }

  __device__ int64_t offset_in(const HeadMatrices& operand) const {
    int64_t offset = place_[0] / operand.heads_sharing * operand.head_strides[0];
#pragma unroll
    for (int dim = 1; dim < kMostHeadDims; ++dim) offset += place_[dim] * operand.head_strides[dim];
    return offset;
  }

  template <class T>
  __device__ HeadMatrix<T> matrix(const HeadMatrices& operand, int width = 1) const {
    return {static_cast<T*>(operand.data) + offset_in(operand), operand.row_stride,
            operand.column_stride, width, operand.is_packed};
  }

 private:
  int index_;
  int place_[kMostHeadDims];
};

}  // namespace rush::cuda_backend
