// Attention's two matrix products. They have GEMM's register tile, but are too shallow to pay for
// its set-up, and their left operand may be transposed. It is compiled once per target.

#if defined(RUSH_BACKENDS_CPU_ATTENTION_PRODUCT_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RUSH_BACKENDS_CPU_ATTENTION_PRODUCT_INL_H_
#undef RUSH_BACKENDS_CPU_ATTENTION_PRODUCT_INL_H_
#else
#define RUSH_BACKENDS_CPU_ATTENTION_PRODUCT_INL_H_
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "backends/cpu/attention/operand_forms-inl.h"
#include "backends/cpu/attention/prefetch_queue.h"
#include "backends/cpu/gemm/matrix.h"
#include "backends/cpu/gemm/register_hints-inl.h"
#include "backends/cpu/gemm/tile_shape-inl.h"
#include "backends/cpu/vector_memory-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE::attention {

// out = left x right + diag(kept) x out. The rows of `right` and `out` are contiguous, and have
// room for whole vectors.
struct BlockProduct {
  Matrix<const float> left;
  Matrix<const float> right;
  Matrix<float> out;
  PrefetchQueue& upcoming;
  const float* kept = nullptr;  // A factor for each row. If it is null, `out` is not read.
};

// Which of the left operand's strides is 1. Knowing it leaves the inner loop enough registers.
enum class LeftOrder { Rows, Columns };

template <LeftOrder kOrder, class Form, int kRows, int kVectors>
HWY_INLINE void multiply_tile(const BlockProduct& product, int64_t first_row, int64_t column) {
  const Floats d;
  Vector sums[kRows][kVectors];
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = hn::Zero(d);

  constexpr bool kByRows = kOrder == LeftOrder::Rows;
  const float* left[kRows];
#pragma GCC unroll 6
  for (int row = 0; row < kRows; ++row)
    left[row] = product.left.data + (first_row + row) * (kByRows ? product.left.row_stride : 1);
  const float* right = product.right.data + column;

  const int64_t left_step = product.left.column_stride;
  const int64_t right_step = product.right.row_stride;
  const auto step = [&](int64_t depth) HWY_ATTR {
    Vector factors[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) factors[v] = hn::LoadU(d, right + v * kLanes);
#pragma GCC unroll 6
    for (int row = 0; row < kRows; ++row) {
      const Vector element = hn::Set(d, kByRows ? left[row][depth] : left[0][row]);
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v)
        sums[row][v] = Form::add(sums[row][v], element, factors[v]);
    }
    if (!kByRows) left[0] += left_step;
    right += right_step;
  };
  constexpr int kSteps = kTileShape.steps_per_line;
  const int64_t lines = std::min(product.left.columns / kSteps, PrefetchQueue::kMostTaken);
  const uintptr_t* wanted = product.upcoming.take(lines);
#pragma GCC unroll 1
  for (int64_t depth = 0; depth != lines * kSteps; depth += kSteps) {
    fetch_to_l2(reinterpret_cast<const void*>(*wanted++));
#pragma GCC unroll 4
    for (int i = 0; i < kSteps; ++i) step(depth + i);
  }
#pragma GCC unroll 1
  for (int64_t i = lines * kSteps; i < product.left.columns; ++i) step(i);

  const int64_t out_stride = product.out.row_stride;
  float* const out = product.out.data + first_row * out_stride + column;
  if (product.kept != nullptr) {
#pragma GCC unroll 24
    for (int i = 0; i < kRows * kVectors; ++i) {
      const int row = i / kVectors, v = i % kVectors;
      sums[row][v] = hn::MulAdd(hn::Set(d, product.kept[first_row + row]),
                                hn::Load(d, out + row * out_stride + v * kLanes), sums[row][v]);
    }
  }
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) {
    const int row = i / kVectors, v = i % kVectors;
    hn::Store(sums[row][v], d, out + row * out_stride + v * kLanes);
  }
}

// Tiles of 6 and 4 rows cover any even height from 4 up.
template <LeftOrder kOrder, class Form, int kVectors>
HWY_NOINLINE HWY_FLATTEN void multiply_panel(const BlockProduct& product, int64_t column) {
  const int64_t rows = product.out.rows;
  int64_t row = 0;
  for (; rows - row >= 6 && (rows - row) / 2 != 4; row += 6) {
    multiply_tile<kOrder, Form, 6, kVectors>(product, row, column);
  }
  for (; rows - row >= 4; row += 4) multiply_tile<kOrder, Form, 4, kVectors>(product, row, column);
  for (; row < rows; ++row) multiply_tile<kOrder, Form, 1, kVectors>(product, row, column);
}

template <LeftOrder kOrder, class Form, int kMostVectors = kTileShape.vectors>
HWY_INLINE void multiply_panel_of(int64_t vectors, const BlockProduct& product, int64_t column) {
  if constexpr (kMostVectors > 1) {
    if (vectors < kMostVectors)
      return multiply_panel_of<kOrder, Form, kMostVectors - 1>(vectors, product, column);
  }
  multiply_panel<kOrder, Form, kMostVectors>(product, column);
}

template <LeftOrder kOrder, class Form = AsFloats>
void multiply(const BlockProduct& product) {
  int64_t column = 0;
  for (int64_t left = divide_up(product.out.columns, kLanes); left > 0;) {
    // A last panel of one vector would be bound by its loads, so the one before it shares.
    const bool shares = kTileShape.vectors > 2 && left == kTileShape.vectors + 1;
    const int64_t vectors = shares ? left - 2 : std::min<int64_t>(left, kTileShape.vectors);
    multiply_panel_of<kOrder, Form>(vectors, product, column);
    column += vectors * kLanes;
    left -= vectors;
  }
}

}  // namespace rush::cpu::HWY_NAMESPACE::attention
HWY_AFTER_NAMESPACE();

#endif
