// The two products of a few queries with a span of keys and values, which come from memory. With
// each vector that a product loads, it fetches one for the product that follows, so that arithmetic
// and memory stay busy together. It is compiled once per target.

#if defined(RUSH_BACKENDS_CPU_ATTENTION_SPAN_PRODUCTS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RUSH_BACKENDS_CPU_ATTENTION_SPAN_PRODUCTS_INL_H_
#undef RUSH_BACKENDS_CPU_ATTENTION_SPAN_PRODUCTS_INL_H_
#else
#define RUSH_BACKENDS_CPU_ATTENTION_SPAN_PRODUCTS_INL_H_
#endif

#include <hwy/highway.h>

#include <type_traits>

#include "backends/cpu/attention/product-inl.h"
#include "backends/cpu/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE::attention {

// With three rows, this many sums for each fill 12 of AVX2's 16 registers.
inline constexpr int kKeysAtOnce = 4;
inline constexpr int kVectorsAtOnce = 4;

// All rows are contiguous.
struct SpanProduct {
  Matrix<const float> left;
  Matrix<const float> right;
  Matrix<float> out;
  // It is fetched as if it lay as `right` does, and never read.
  const float* upcoming;

  // What to fetch along with a row of `right`. Successive ones lie in four streams, so that their
  // pages are looked up side by side.
  HWY_INLINE const float* fetched_with(int64_t row) const {
    return upcoming + ((row & 3) * ((right.rows + 3) >> 2) + (row >> 2)) * right.row_stride;
  }
};

// Calls `body(first row, count as a constant)` for groups of up to three rows.
template <class Body>
HWY_INLINE void for_each_row_group(int64_t rows, const Body& body) {
  int64_t row = 0;
  for (; rows - row >= 3 && rows - row != 4; row += 3) body(row, std::integral_constant<int, 3>());
  for (; rows - row >= 2; row += 2) body(row, std::integral_constant<int, 2>());
  if (row < rows) body(row, std::integral_constant<int, 1>());
}

// Adds up the 128-bit blocks of a vector.
template <class D>
HWY_INLINE hn::Vec<hn::Full128<float>> sum_of_blocks(D /*d*/, hn::Vec<D> v) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return v;
  } else {
    const hn::Half<D> half;
    return sum_of_blocks(half, hn::Add(hn::LowerHalf(half, v), hn::UpperHalf(half, v)));
  }
}

template <int kRows, int kKeys>
HWY_INLINE void score_tile(const SpanProduct& product, int64_t row, int64_t key, float scale) {
  const Floats d;
  const auto& [queries, keys, scores, upcoming] = product;
  Vector sums[kRows][kKeys];
#pragma GCC unroll 12
  for (int i = 0; i < kRows * kKeys; ++i) sums[i / kKeys][i % kKeys] = hn::Zero(d);
  const float* fetched[kKeys];
#pragma GCC unroll 4
  for (int k = 0; k < kKeys; ++k) fetched[k] = product.fetched_with(key + k);
  for_each_chunk<float>(0, keys.columns, [&](auto chunk) HWY_ATTR {
#pragma GCC unroll 4
    for (int k = 0; k < kKeys; ++k) {
      const int64_t offset = (key + k) * keys.row_stride;
      __builtin_prefetch(fetched[k] + chunk.offset, 0, 2);
      const Vector factor = chunk.load(keys.data + offset);
#pragma GCC unroll 3
      for (int r = 0; r < kRows; ++r) {
        const Vector query = chunk.load(queries.data + (row + r) * queries.row_stride);
        sums[r][k] = hn::MulAdd(query, factor, sums[r][k]);
      }
    }
  });
#pragma GCC unroll 3
  for (int r = 0; r < kRows; ++r) {
    float* const target = scores.data + (row + r) * scores.row_stride + key;
    if constexpr (kKeys == 4) {
      // Summing four vectors together takes under half the shuffles of summing each.
      const auto fold = [&](Vector a, Vector b) HWY_ATTR {
        return hn::Add(hn::InterleaveLower(d, a, b), hn::InterleaveUpper(d, a, b));
      };
      const hn::Full128<float> four;
      const auto dots =
          sum_of_blocks(d, fold(fold(sums[r][0], sums[r][2]), fold(sums[r][1], sums[r][3])));
      hn::StoreU(hn::MulAdd(dots, hn::Set(four, scale), hn::LoadU(four, target)), four, target);
    } else {
      *target += scale * hn::GetLane(hn::SumOfLanes(d, sums[r][0]));
    }
  }
}

// out += scale * left x right^T, for queries and keys.
HWY_NOINLINE HWY_FLATTEN inline void add_scores(const SpanProduct& given, float scale) {
  const SpanProduct product = given;  // No store can change a copy, so it stays in registers.
  const int64_t whole = product.right.rows / kKeysAtOnce * kKeysAtOnce;
  for_each_row_group(product.out.rows, [&](int64_t row, auto rows) HWY_ATTR {
    for (int64_t key = 0; key < whole; key += kKeysAtOnce) {
      score_tile<rows(), kKeysAtOnce>(product, row, key, scale);
    }
  });
  for (int64_t key = whole; key < product.right.rows; ++key) {
    for (int64_t row = 0; row < product.out.rows; ++row) score_tile<1, 1>(product, row, key, scale);
  }
}

// `chunk` is the first of `kVectors`.
template <int kRows, int kVectors, class Chunk>
HWY_INLINE void value_tile(const SpanProduct& product, int64_t row, Chunk chunk) {
  const Floats d;
  const auto& [weights, values, out, upcoming] = product;
  Vector sums[kRows][kVectors];
#pragma GCC unroll 12
  for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = hn::Zero(d);
  for (int64_t key = 0; key < values.rows; ++key) {
    const float* const fetched = product.fetched_with(key) + chunk.offset;
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      const int64_t offset = key * values.row_stride + v * kLanes;
      __builtin_prefetch(fetched + v * kLanes, 0, 2);
      const Vector value = chunk.load(values.data + offset);
#pragma GCC unroll 3
      for (int r = 0; r < kRows; ++r) {
        const Vector weight = hn::Set(d, weights.data[(row + r) * weights.row_stride + key]);
        sums[r][v] = hn::MulAdd(weight, value, sums[r][v]);
      }
    }
  }
#pragma GCC unroll 12
  for (int i = 0; i < kRows * kVectors; ++i) {
    const int r = i / kVectors, v = i % kVectors;
    hn::Store(sums[r][v], d, out.data + (row + r) * out.row_stride + chunk.offset + v * kLanes);
  }
}

// out = left x right, for weights and values. The rows of `out` are aligned, and have room for
// whole vectors.
HWY_NOINLINE HWY_FLATTEN inline void weigh_values(const SpanProduct& given) {
  const SpanProduct product = given;
  constexpr int64_t kWidth = kVectorsAtOnce * kLanes;
  const int64_t whole = product.right.columns / kWidth * kWidth;
  for_each_row_group(product.out.rows, [&](int64_t row, auto rows) HWY_ATTR {
    for (int64_t column = 0; column < whole; column += kWidth) {
      value_tile<rows(), kVectorsAtOnce>(product, row, RowChunk<float, true>{column, kLanes});
    }
    for_each_chunk<float>(whole, product.right.columns, [&](auto chunk) HWY_ATTR {
      value_tile<decltype(rows)::value, 1>(product, row, chunk);
    });
  });
}

}  // namespace rush::cpu::HWY_NAMESPACE::attention
HWY_AFTER_NAMESPACE();

#endif
