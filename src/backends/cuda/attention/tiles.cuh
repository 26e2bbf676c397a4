#pragma once

// What the tiled kernels share. A block owns some rows, 16 for each warp, and meets the other
// side's rows a tile at a time. Between the products, two lanes take each row, and half its scores
// each.

#include "backends/cuda/attention/visibility.cuh"
#include "backends/cuda/attention/warp_products.cuh"
#include "backends/cuda/device/block.cuh"
#include "backends/cuda/device/dynamic_shared.cuh"
#include "backends/cuda/device/visit.h"

namespace rush::cuda_backend {

inline constexpr int kTileWarps = 4;
inline constexpr int kTileThreads = kTileWarps * kWarpSize;
/// What the tensor cores need.
inline constexpr int kTileAlignment = 32;

__device__ inline int row_in_warp() { return lane_index() % kWarpRows; }
__device__ inline int half_of_row() { return lane_index() / kWarpRows; }

/// Hands out the block's shared memory, of which it may skip `kTileAlignment` bytes.
class TileMemory {
 public:
  __device__ TileMemory() : next_(dynamic_shared<unsigned char>()) {
    next_ += (0 - reinterpret_cast<uintptr_t>(next_)) % kTileAlignment;
  }

  template <class T, int kColumns>
  __device__ Tile<T, kColumns> take(int rows) {
    const Tile<T, kColumns> tile{reinterpret_cast<T*>(next_)};
    next_ += rows * Tile<T, kColumns>::kRowBytes;
    return tile;
  }

 private:
  unsigned char* next_;
};

/// The whole block fills `count` rows of a tile with `rows` of `source`, and the rest with zeros.
template <class T, int kWidth>
__device__ void fill_tile(Tile<T, kWidth> tile, int count, const HeadMatrix<T>& source, Span rows) {
  constexpr int kPacksPerRow = kWidth / kPackSize<T>;
  constexpr int kLoadsInFlight = 4;
  const int column = static_cast<int>(threadIdx.x) % kPacksPerRow * kPackSize<T>;
  const int apart = static_cast<int>(blockDim.x) / kPacksPerRow;
#pragma unroll 1
  for (int first = static_cast<int>(threadIdx.x) / kPacksPerRow; first < count;
       first += kLoadsInFlight * apart) {
    Pack<T> packs[kLoadsInFlight];
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) {
      const int row = first + i * apart;
      const bool is_wanted = row < count && rows.begin + row < rows.end;
      packs[i] = is_wanted ? source.read(rows.begin + row, column) : Pack<T>{};
    }
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) {
      if (first + i * apart < count) store_whole(tile.at(first + i * apart, column), packs[i]);
    }
  }
}

/// The lane's half of its row.
template <class T, int kCount>
__device__ __forceinline__ T* own_half(Tile<T, kCount> tile) {
  return tile.at(row_in_warp(), half_of_row() * (kCount / 2));
}

/// The places that a lane takes in one tile.
struct Places {
  int first;
  /// A bit for each, set if it is seen.
  unsigned seen;

  __device__ bool sees(int i) const { return (seen >> i & 1) != 0; }
};

template <int kCount>
__device__ Places own_places(int tile_start, Span reach, const MaskLine& mask) {
  const int first = tile_start + half_of_row() * (kCount / 2);
  return {first, mask.shown_among(reach.bits_from(first, kCount / 2), first, kCount / 2)};
}

/// The lane's scores, from the dot products, which it may write over.
template <int kCount>
__device__ Pack<float, kCount / 2> own_scores(Tile<float, kCount> products, Places places,
                                              const MaskLine& mask, float scale) {
  float* const own = own_half(products);
  if (mask.adds()) {
#pragma unroll 4
    for (int i = 0; i < kCount / 2; ++i) {
      if (places.sees(i)) own[i] = mask.score(own[i], scale, places.first + i);
    }
    scale = 1;
  }
  Pack<float, kCount / 2> scores = load_raw_pack<kCount / 2>(own);
#pragma unroll
  for (int i = 0; i < kCount / 2; ++i)
    scores[i] = places.sees(i) ? scores[i] * scale : kHiddenScore;
  return scores;
}

/// Replaces a warp's products with weights for its next product, each lane's in its own place.
template <class T, int kCount>
__device__ Tile<T, kCount> put_weights(Tile<float, kCount> products,
                                       const Pack<float, kCount / 2>& own) {
  const Tile<T, kCount> weights{reinterpret_cast<T*>(products.data)};
  __syncwarp();
  store_whole_packs(own_half(weights), own);
  __syncwarp();
  return weights;
}

/// Calls `visit(column, features)` with each pack of the lane's row, in turns with the row's other
/// lane, through `spare`. It is called for column 0 even if `width` is 0.
template <class T, class Sums, int kCount, class Visit>
__device__ void for_each_pack(const Sums& sums, int width, Tile<float, kCount> spare, Visit visit) {
#pragma unroll 1
  for (int first = 0; first == 0 || first < width; first += kStripColumns) {
    __syncwarp();
    sums.store_strip(first, spare);
    __syncwarp();
#pragma unroll 1
    for (int at = half_of_row() * kPackSize<T>; at < kStripColumns; at += 2 * kPackSize<T>) {
      visit(first + at, load_raw_pack<kPackSize<T>>(spare.at(row_in_warp(), at)));
    }
  }
}

/// Calls `body` with the element type and the width of the tiles that suit `problem`.
template <class Body>
void visit_tile_shape(const AttentionProblem& problem, Body body) {
  visit_among<float, Half, BFloat16>(problem.dtype, [&]<class T>() {
    if (problem.width() <= kWidestTile / 2) return body.template operator()<T, kWidestTile / 2>();
    body.template operator()<T, kWidestTile>();
  });
}

}  // namespace rush::cuda_backend
