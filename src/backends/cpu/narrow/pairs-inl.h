// The kernels of pairs.h, over policies of instructions. It is compiled once per target.
//
// `Vectors` has `add_pairs`, which adds the two products of bfloat16 in each lane to a sum, and
// `round`, which stores a vector as bfloat16. `Tiles` is as `AmxTiles`.

#if defined(RUSH_BACKENDS_CPU_NARROW_PAIRS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RUSH_BACKENDS_CPU_NARROW_PAIRS_INL_H_
#undef RUSH_BACKENDS_CPU_NARROW_PAIRS_INL_H_
#else
#define RUSH_BACKENDS_CPU_NARROW_PAIRS_INL_H_
#endif

#include <hwy/highway.h>

#include <array>
#include <cstring>
#include <utility>

#include "backends/cpu/amx_tiles.h"
#include "backends/cpu/gemm/activate-inl.h"
#include "backends/cpu/narrow/pairs.h"
#include "backends/cpu/narrow/panel_shape-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE::narrow {

inline constexpr int kPairVectors = kPairPanelWidth / kLanes;
inline constexpr int kPairs = kWeightGroup / 2;

// Where a group has the words of a pair of rows, from `column` on.
constexpr int pair_word(int pair, int column) {
  return (column / kPairTileWidth * kPairs + pair) * kPairTileWidth + column % kPairTileWidth;
}

HWY_INLINE void fetch_lines(const uint8_t*& next, int64_t lines) {
  for (int64_t i = 0; i < lines; ++i, next += kCacheLineBytes) __builtin_prefetch(next, 0, 2);
}

template <class Vectors>
HWY_FLATTEN void round_rows(const Matrix<const float>& rows, BFloat16* left, int64_t stride) {
  const auto [data, count, depth, row_stride, unused] = rows;
  for (int64_t row = 0; row < count; ++row) {
    BFloat16* target = left + row * kWeightGroup;
    for (int64_t first = 0; first < depth; first += kWeightGroup, target += stride) {
      Floats values[kGroupVectors];
      load_group(data + row * row_stride + first, depth - first, values);
      for (int i = 0; i < kGroupVectors; ++i) Vectors::round(values[i], target + i * kLanes);
    }
  }
}

// They arrive while the sums are made.
HWY_INLINE void fetch_results(const float* first, int rows, int64_t stride) {
  for (int row = 0; first != nullptr && row < rows; ++row) {
    __builtin_prefetch(first + row * stride);
    __builtin_prefetch(first + row * stride + kPairTileWidth);
  }
}

// In stages, since the sums leave too few registers for the constants of all of them.
template <int kRows>
HWY_INLINE void finish_rows(Floats* sums, const Strip& strip, int64_t stride,
                            const Finish<float>& finish) {
  const auto add_rows = [&](const float* row, int64_t step) HWY_ATTR {
#pragma GCC unroll 28
    for (int i = 0; i < kRows * kPairVectors; ++i) {
      const float* const term = row + i / kPairVectors * step + i % kPairVectors * kLanes;
      sums[i] = hn::Add(sums[i], hn::LoadU(kFloats, term));
    }
  };
  if (finish.bias != nullptr) add_rows(finish.bias, 0);
  if (strip.addend != nullptr) add_rows(strip.addend, stride);
  const Bounds bounds(kFloats, finish);
  float* const out = strip.out;
#pragma GCC unroll 28
  for (int i = 0; i < kRows * kPairVectors; ++i) {
    hn::StoreU(bounds(sums[i]), kFloats,
               out + i / kPairVectors * stride + i % kPairVectors * kLanes);
  }
}

// More than half a strip's rows would have no registers for their addresses, so they must be dense.
template <class Vectors, int kRows>
HWY_FLATTEN void multiply_rows(const PairBlock& block, const Strip& strip, float* kept,
                               int64_t lines_per_group) {
  const int64_t row_stride = kRows > kVectorStripRows / 2 ? kWeightGroup : block.row_stride;
  fetch_results(strip.out, kRows, block.out_stride);
  if (strip.addend != strip.out) fetch_results(strip.addend, kRows, block.out_stride);
  Floats sums[kRows * kPairVectors];
#pragma GCC unroll 28
  for (int i = 0; i < kRows * kPairVectors; ++i) {
    sums[i] = block.accumulates ? hn::Load(kFloats, kept + i * kLanes) : hn::Zero(kFloats);
  }
  const uint8_t* upcoming = block.upcoming;

  for (int64_t group = 0; group < block.groups; ++group) {
    fetch_lines(upcoming, lines_per_group);
    const auto* words = reinterpret_cast<const int32_t*>(block.right + group * kPairGroupBytes);
    const BFloat16* const first = strip.left + block.offsets[group];
#pragma GCC unroll 1
    for (const BFloat16* at = first; at != first + kWeightGroup; at += 2, words += kPairTileWidth) {
      Words weights[kPairVectors];
#pragma GCC unroll 2
      for (int v = 0; v < kPairVectors; ++v) {
        weights[v] = hn::LoadU(kWords, words + pair_word(0, v * kLanes));
      }
#pragma GCC unroll 14
      for (int row = 0; row < kRows; ++row) {
        int32_t pair = 0;
        std::memcpy(&pair, at + row * row_stride, sizeof(pair));
#pragma GCC unroll 2
        for (int v = 0; v < kPairVectors; ++v) {
          Vectors::add_pairs(sums[row * kPairVectors + v], hn::Set(kWords, pair), weights[v]);
        }
      }
    }
  }
  if (block.finish != nullptr)
    return finish_rows<kRows>(sums, strip, block.out_stride, *block.finish);
#pragma GCC unroll 28
  for (int i = 0; i < kRows * kPairVectors; ++i) hn::Store(sums[i], kFloats, kept + i * kLanes);
}

template <class Vectors>
void multiply_in_vectors(const PairBlock& block) {
  static constexpr auto kByRows = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    return std::array{multiply_rows<Vectors, kIndex + 1>...};
  }(std::make_integer_sequence<int, kVectorStripRows>());
  int64_t lines_per_group = block.lines_per_group;
  for (int index = 0; index < 2; ++index) {
    Strip rest = block.strips[index];
    float* sums = block.sums + index * kStripRows * kPairPanelWidth;
    while (rest.rows > 0) {
      const bool fits = block.row_stride == kWeightGroup || rest.rows <= kVectorStripRows / 2;
      const int64_t rows = fits ? rest.rows : (rest.rows + 1) / 2;
      kByRows[rows - 1](block, rest, sums, std::exchange(lines_per_group, 0));
      rest.rows -= rows;
      rest.left += rows * block.row_stride;
      if (rest.out != nullptr) rest.out += rows * block.out_stride;
      if (rest.addend != nullptr) rest.addend += rows * block.out_stride;
      sums += rows * kPairPanelWidth;
    }
  }
}

// Tiles 0 to 3 are the 2 x 2 sums, 4 and 5 the strips, and 6 and 7 the weights. A tile is loaded
// just before its first product, so that the load runs beside the product before it. The strips
// come from L2 and are streamed, which leaves the weights in L1 for the next block.
template <class Tiles, bool kTwoStrips>
HWY_INLINE void multiply_strips(const PairBlock block) {
  constexpr int64_t kSumStride = kPairPanelWidth * sizeof(float);
  float* const upper = block.sums;
  float* const lower = block.sums + kStripRows * kPairPanelWidth;
  const auto start = [&]<int kTile>(const float* sums) {
    block.accumulates ? Tiles::template stream<kTile>(sums, kSumStride)
                      : Tiles::template zero<kTile>();
  };
  start.template operator()<0>(upper);
  start.template operator()<1>(upper + kPairTileWidth);
  if constexpr (kTwoStrips) {
    start.template operator()<2>(lower);
    start.template operator()<3>(lower + kPairTileWidth);
  }

  const int64_t stride = block.row_stride * static_cast<int64_t>(sizeof(BFloat16));
  const uint8_t* upcoming = block.upcoming;
  const uint8_t* right = block.right;
  for (int64_t group = 0; group < block.groups; ++group, right += kPairGroupBytes) {
    const int64_t offset = block.offsets[group];
    Tiles::template stream<4>(block.strips[0].left + offset, stride);
    Tiles::template load<6>(right, kAmxRowBytes);
    Tiles::template dot_bf16<0, 4, 6>();
    Tiles::template load<7>(right + kPairTileBytes, kAmxRowBytes);
    Tiles::template dot_bf16<1, 4, 7>();
    if constexpr (kTwoStrips) {
      Tiles::template stream<5>(block.strips[1].left + offset, stride);
      Tiles::template dot_bf16<2, 5, 6>();
      Tiles::template dot_bf16<3, 5, 7>();
    }
    fetch_lines(upcoming, block.lines_per_group);
  }

  Tiles::template store<0>(upper, kSumStride);
  Tiles::template store<1>(upper + kPairTileWidth, kSumStride);
  if constexpr (kTwoStrips) {
    Tiles::template store<2>(lower, kSumStride);
    Tiles::template store<3>(lower + kPairTileWidth, kSumStride);
  }
}

template <class Tiles>
void multiply_in_tiles(const PairBlock& block) {
  static_assert(kStripRows == kAmxTileRows && kPairTileBytes == kAmxTileRows * kAmxRowBytes);
  block.strips[1].rows > 0 ? multiply_strips<Tiles, true>(block)
                           : multiply_strips<Tiles, false>(block);
}

template <class Tiles>
void with_tiles(detail::FunctionRef<void()> work) {
  const AmxScope<Tiles> scope(AmxConfig::full());
  work();
}

inline void with_vectors(detail::FunctionRef<void()> work) { work(); }

template <class Vectors>
inline constexpr PairKernels kVectorKernels{false, round_rows<Vectors>, with_vectors,
                                            multiply_in_vectors<Vectors>};

template <class Vectors, class Tiles>
inline constexpr PairKernels kTileKernels{true, round_rows<Vectors>, with_tiles<Tiles>,
                                          multiply_in_tiles<Tiles>};

}  // namespace rush::cpu::HWY_NAMESPACE::narrow
HWY_AFTER_NAMESPACE();

#endif
