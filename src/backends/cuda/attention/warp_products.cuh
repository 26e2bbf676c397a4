#pragma once

// The two matrix products of attention, for a warp that owns 16 rows. Their operands are tiles in
// shared memory. Half types multiply on the tensor cores. Float32 does not, since those would round
// it to TF32. The caller puts `__syncwarp` between writing a tile and reading it.

#include <mma.h>

#include "backends/cuda/device/memory.cuh"
#include "backends/cuda/device/warp.cuh"

namespace rush::cuda_backend {

inline constexpr int kWarpRows = 16;
/// How many columns of a `WarpSums` go to shared memory at a time.
inline constexpr int kStripColumns = 32;

/// Rows of `kColumns` elements, from an address that is aligned to 32 bytes.
template <class T, int kColumns>
struct Tile {
  /// A pack of padding puts eight neighbouring rows in different banks.
  static constexpr int kStride = kColumns + kPackSize<T>;
  static constexpr int kRowBytes = kStride * sizeof(T);

  T* data;

  __device__ T* at(int row, int column = 0) const { return data + row * kStride + column; }
  __device__ Tile from(int row) const { return {at(row)}; }
};

namespace on_tensor_cores {

namespace wmma = nvcuda::wmma;

inline constexpr int kSide = 16;

template <class T>
using Native = std::conditional_t<std::is_same_v<T, Half>, __half, __nv_bfloat16>;
template <class T>
using Left = wmma::fragment<wmma::matrix_a, kSide, kSide, kSide, Native<T>, wmma::row_major>;
template <class T, class Order>
using Right = wmma::fragment<wmma::matrix_b, kSide, kSide, kSide, Native<T>, Order>;
using Sums = wmma::fragment<wmma::accumulator, kSide, kSide, kSide, float>;

template <class Fragment, class T, int kColumns>
__device__ __forceinline__ Fragment fragment_at(Tile<T, kColumns> tile, int row, int column) {
  Fragment fragment;
  wmma::load_matrix_sync(fragment, reinterpret_cast<const Native<T>*>(tile.at(row, column)),
                         Tile<T, kColumns>::kStride);
  return fragment;
}

template <int kColumns>
__device__ __forceinline__ void store_at(Tile<float, kColumns> tile, int column, const Sums& sums) {
  wmma::store_matrix_sync(tile.at(0, column), sums, Tile<float, kColumns>::kStride,
                          wmma::mem_row_major);
}

template <class T, int kDepth, int kCount>
__device__ __forceinline__ void dot_rows(Tile<T, kDepth> own, Tile<T, kDepth> others,
                                         Tile<float, kCount> products) {
  Sums sums[kCount / kSide];
#pragma unroll
  for (Sums& each : sums) wmma::fill_fragment(each, 0.0F);
#pragma unroll
  for (int depth = 0; depth < kDepth; depth += kSide) {
    const auto left = fragment_at<Left<T>>(own, 0, depth);
#pragma unroll
    for (int j = 0; j < kCount / kSide; ++j) {
      const auto right = fragment_at<Right<T, wmma::col_major>>(others, j * kSide, depth);
      wmma::mma_sync(sums[j], left, right, sums[j]);
    }
  }
#pragma unroll
  for (int j = 0; j < kCount / kSide; ++j) store_at(products, j * kSide, sums[j]);
}

template <class T, int kWidth>
class WarpSums {
 public:
  // Which lane holds which element is not documented, so it loads a tile of row numbers and looks.
  template <int kColumns>
  __device__ explicit WarpSums(Tile<float, kColumns> spare) {
    for (int i = lane_index(); i < kSide * kSide; i += kWarpSize) {
      const int row = i / kSide;
      *spare.at(row, i % kSide) = static_cast<float>(row);
    }
    __syncwarp();
    Sums rows;
    wmma::load_matrix_sync(rows, spare.data, Tile<float, kColumns>::kStride, wmma::mem_row_major);
    __syncwarp();
#pragma unroll
    for (int i = 0; i < Sums::num_elements; ++i) rows_ |= static_cast<unsigned>(rows.x[i]) << 4 * i;
#pragma unroll
    for (Sums& each : sums_) wmma::fill_fragment(each, 0.0F);
  }

  __device__ void scale_rows(float factor) {
#pragma unroll
    for (int i = 0; i < Sums::num_elements; ++i) {
      const float of_row = shuffle_from(factor, static_cast<int>(rows_ >> 4 * i) & (kSide - 1));
#pragma unroll
      for (Sums& each : sums_) each.x[i] *= of_row;
    }
  }

  template <int kCount>
  __device__ void add_weighted(Tile<T, kCount> weights, Tile<T, kWidth> others) {
#pragma unroll
    for (int other = 0; other < kCount; other += kSide) {
      const auto left = fragment_at<Left<T>>(weights, 0, other);
#pragma unroll
      for (int j = 0; j < kWidth / kSide; ++j) {
        const auto right = fragment_at<Right<T, wmma::row_major>>(others, other, j * kSide);
        wmma::mma_sync(sums_[j], left, right, sums_[j]);
      }
    }
  }

  template <int kColumns>
  __device__ void store_strip(int first_column, Tile<float, kColumns> strip) const {
#pragma unroll
    for (int column = 0; column < kWidth; column += kSide) {
      if (column - column % kStripColumns != first_column) continue;
      store_at(strip, column % kStripColumns, sums_[column / kSide]);
    }
  }

 private:
  Sums sums_[kWidth / kSide];
  // The row of each of a lane's 8 elements, in 4 bits.
  unsigned rows_ = 0;
};

}  // namespace on_tensor_cores

namespace in_registers {

// The lanes form a grid of 4 by 8, so that each load of a pack serves 8 lanes or 4.
inline constexpr int kLanesDown = 4;
inline constexpr int kLanesAcross = 8;
inline constexpr int kLaneRows = kWarpRows / kLanesDown;
inline constexpr int kQuad = kPackSize<float>;

__device__ inline int own_row(int i) { return lane_index() / kLanesAcross + i * kLanesDown; }
__device__ inline int lane_across() { return lane_index() % kLanesAcross; }

template <int kDepth, int kCount>
__device__ __forceinline__ void dot_rows(Tile<float, kDepth> own, Tile<float, kDepth> others,
                                         Tile<float, kCount> products) {
  constexpr int kLaneColumns = kCount / kLanesAcross;
  float sums[kLaneRows][kLaneColumns] = {};
#pragma unroll 2
  for (int depth = 0; depth < kDepth; depth += kQuad) {
    Pack<float> left[kLaneRows];
#pragma unroll
    for (int i = 0; i < kLaneRows; ++i) left[i] = load_raw_pack<kQuad>(own.at(own_row(i), depth));
#pragma unroll
    for (int j = 0; j < kLaneColumns; ++j) {
      const auto right = load_raw_pack<kQuad>(others.at(lane_across() + j * kLanesAcross, depth));
#pragma unroll
      for (int i = 0; i < kLaneRows; ++i) {
#pragma unroll
        for (int k = 0; k < kQuad; ++k) sums[i][j] += left[i][k] * right[k];
      }
    }
  }
#pragma unroll
  for (int i = 0; i < kLaneRows; ++i) {
#pragma unroll
    for (int j = 0; j < kLaneColumns; ++j) {
      *products.at(own_row(i), lane_across() + j * kLanesAcross) = sums[i][j];
    }
  }
}

template <int kWidth>
class WarpSums {
 public:
  template <int kColumns>
  __device__ explicit WarpSums(Tile<float, kColumns> /*spare*/) {}

  __device__ void scale_rows(float factor) {
#pragma unroll
    for (int i = 0; i < kLaneRows; ++i) {
      const float of_row = shuffle_from(factor, own_row(i));
#pragma unroll
      for (int strip = 0; strip < kStrips; ++strip) {
#pragma unroll
        for (int j = 0; j < kQuad; ++j) sums_[strip][i][j] *= of_row;
      }
    }
  }

  template <int kCount>
  __device__ void add_weighted(Tile<float, kCount> weights, Tile<float, kWidth> others) {
#pragma unroll 1
    for (int other = 0; other < kCount; other += kQuad) {
      Pack<float> left[kLaneRows];
#pragma unroll
      for (int i = 0; i < kLaneRows; ++i) {
        left[i] = load_raw_pack<kQuad>(weights.at(own_row(i), other));
      }
#pragma unroll
      for (int k = 0; k < kQuad; ++k) {
#pragma unroll
        for (int strip = 0; strip < kStrips; ++strip) {
          const auto right = load_raw_pack<kQuad>(
              others.at(other + k, strip * kStripColumns + lane_across() * kQuad));
#pragma unroll
          for (int i = 0; i < kLaneRows; ++i) {
#pragma unroll
            for (int j = 0; j < kQuad; ++j) sums_[strip][i][j] += left[i][k] * right[j];
          }
        }
      }
    }
  }

  template <int kColumns>
  __device__ void store_strip(int first_column, Tile<float, kColumns> target) const {
#pragma unroll
    for (int strip = 0; strip < kStrips; ++strip) {
      if (strip * kStripColumns != first_column) continue;
#pragma unroll
      for (int i = 0; i < kLaneRows; ++i) {
        store_raw_pack(target.at(own_row(i), lane_across() * kQuad), sums_[strip][i]);
      }
    }
  }

 private:
  static constexpr int kStrips = kWidth / kStripColumns;

  Pack<float> sums_[kStrips][kLaneRows] = {};
};

}  // namespace in_registers

/// The dot product of each of the warp's rows with each of `kCount` others.
template <class T, int kDepth, int kCount>
__device__ __forceinline__ void dot_rows(Tile<T, kDepth> own, Tile<T, kDepth> others,
                                         Tile<float, kCount> products) {
  if constexpr (kIsHalfType<T>) {
    on_tensor_cores::dot_rows(own, others, products);
  } else {
    in_registers::dot_rows(own, others, products);
  }
}

/// 16 rows of `kWidth` floats in a warp's registers, which start as zeros.
///   WarpSums(spare)                may write over `spare`
///   scale_rows(factor)             multiplies row i by the factor of lane i
///   add_weighted(weights, others)  adds the product of the two
///   store_strip(column, tile)      stores the `kStripColumns` columns from `column` on
template <class T, int kWidth>
using WarpSums = std::conditional_t<kIsHalfType<T>, on_tensor_cores::WarpSums<T, kWidth>,
                                    in_registers::WarpSums<kWidth>>;

}  // namespace rush::cuda_backend
