#include "backends/cpu/gemm/packing.h"

#include <algorithm>

#include <rushlight/parallel.h>

#include "backends/cpu/gemm/micro_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/gemm/packing.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/gemm/tile_shape-inl.h"
#include "backends/cpu/target.h"
#include "backends/cpu/vector_memory-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

// A vector whose 128-bit blocks are `stride` elements apart in memory.
template <class D>
HWY_INLINE hn::Vec<D> load_blocks(D d, const hn::TFromD<D>* source, int64_t stride) {
  constexpr int64_t kBlocks = hn::MaxLanes(D()) * sizeof(*source) / 16;
  if constexpr (kBlocks == 1) {
    return hn::LoadU(d, source);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, source + kBlocks / 2 * stride, stride),
                       load_blocks(half, source, stride));
  }
}

// Takes `kDepth` times 128 bits from each of a vector's worth of columns, and stores them as rows.
// A few columns are read to their end before the next: if they lie whole pages apart, L1 cannot
// hold a line of each.
template <int kDepth, class D, class T>
HWY_INLINE void transpose_block(D d, const T* source, int64_t stride, T* target,
                                int64_t target_stride) {
  constexpr int kSide = 16 / sizeof(T);
  hn::Vec<D> blocks[kDepth][kSide];
#pragma GCC unroll 16
  for (int i = 0; i < kSide * kDepth; ++i) {
    const int column = i / kDepth, level = i % kDepth;
    blocks[level][column] =
        load_blocks(d, source + column * stride + level * kSide, kSide * stride);
  }
  const auto store_interleaved = [&](hn::Vec<D> a, hn::Vec<D> b) HWY_ATTR {
    hn::StoreU(hn::InterleaveLower(d, a, b), d, target);
    hn::StoreU(hn::InterleaveUpper(d, a, b), d, target + target_stride);
    target += 2 * target_stride;
  };
#pragma GCC unroll 4
  for (const auto& c : blocks) {
    if constexpr (kSide == 2) {
      store_interleaved(c[0], c[1]);
    } else {
      store_interleaved(hn::InterleaveLower(d, c[0], c[2]), hn::InterleaveLower(d, c[1], c[3]));
      store_interleaved(hn::InterleaveUpper(d, c[0], c[2]), hn::InterleaveUpper(d, c[1], c[3]));
    }
  }
}

template <class T>
void copy_elements(Matrix<const T> source, T* target, int64_t target_stride) {
  Matrix<T> to{target, source.rows, source.columns, target_stride};
  // An image's three colours make too short an inner loop.
  if (source.columns < 8 && source.rows > source.columns) {
    source = source.transposed();
    to = to.transposed();
  }
  for (int64_t row = 0; row < source.rows; ++row) {
#pragma GCC unroll 4
    for (int64_t column = 0; column < source.columns; ++column) {
      *to.at(row, column) = *source.at(row, column);
    }
  }
}

template <class D, class T>
HWY_FLATTEN void copy_from_columns(D d, Matrix<const T> source, T* target, int64_t target_stride) {
  const int64_t lanes = hn::Lanes(d);
  constexpr int64_t kSide = 16 / sizeof(T);
  if (source.rows < kSide || source.columns < kSide) {
    return copy_elements(source, target, target_stride);
  }
  if constexpr (hn::MaxLanes(D()) > kSide) {
    if (source.columns < lanes)
      return copy_from_columns(hn::Half<D>(), source, target, target_stride);
  }
  // A tall source is walked down a few columns at a time. A target whose rows lie far apart, such
  // as the planes of an image, is filled a few rows at a time instead, and fetched ahead.
  constexpr int64_t kLine = kCacheLineBytes / sizeof(T);
  const bool scatters = target_stride > source.column_stride && source.columns > 2 * kLine;
  const int64_t height = scatters ? kLine : source.rows;
  for (int64_t first = 0; first < source.rows; first += height) {
    const int64_t end = std::min(first + height, source.rows);
    // The last block in each direction overlaps the one before it.
    for (int64_t j = 0; j < source.columns; j += lanes) {
      const int64_t column = std::min(j, source.columns - lanes);
      for (int64_t row = first; scatters && j % kLine == 0 && row < end; ++row)
        __builtin_prefetch(target + row * target_stride + j + 4 * kLine, 0, 2);
      int64_t i = first;
      for (; i + lanes <= end; i += lanes) {
        transpose_block<hn::MaxLanes(d) / kSide>(d, source.at(i, column), source.column_stride,
                                                 target + i * target_stride + column,
                                                 target_stride);
      }
      for (; i < end; i += kSide) {
        const int64_t row = std::min(i, source.rows - kSide);
        transpose_block<1>(d, source.at(row, column), source.column_stride,
                           target + row * target_stride + column, target_stride);
      }
    }
  }
}

template <class T>
void copy_from_rows(Matrix<const T> source, T* target, int64_t target_stride) {
  const hn::ScalableTag<T> d;
  const int64_t lanes = hn::Lanes(d);
  for (int64_t row = 0; row < source.rows; ++row, target += target_stride) {
    const T* const from = source.at(row, 0);
    int64_t column = 0;
    for (; column + lanes <= source.columns; column += lanes) {
      hn::StoreU(hn::LoadU(d, from + column), d, target + column);
    }
    if (const int64_t rest = source.columns - column; rest > 0) {
      store_partial(load_partial(d, from + column, rest), d, target + column, rest);
    }
  }
}

template <class T>
void copy_matrix(const Matrix<const T>& source, T* target, int64_t target_stride) {
  if (source.column_stride == 1) return copy_from_rows(source, target, target_stride);
  if (source.row_stride == 1)
    return copy_from_columns(hn::ScalableTag<T>(), source, target, target_stride);
  copy_elements(source, target, target_stride);
}

// Goes along the source's rows, not down each panel, so that memory is read in order.
template <class T>
void pack_whole_panels_from_rows(Matrix<const T> source, T* packed) {
  const hn::ScalableTag<T> d;
  const int64_t lanes = hn::Lanes(d);
  const int64_t width = kTileShape.vectors * lanes;
  constexpr int64_t kRowsAhead = 4;
  for (int64_t row = 0; row < source.rows; ++row) {
    for (int64_t column = 0; column + width <= source.columns; column += width) {
      const T* const from = source.at(row, column);
      T* const to = packed + column * source.rows + row * width;
#pragma GCC unroll 8
      for (int64_t lane = 0; lane < width; lane += lanes) {
        __builtin_prefetch(from + lane + kRowsAhead * source.row_stride, 0, 2);
        hn::StoreU(hn::LoadU(d, from + lane), d, to + lane);
      }
    }
  }
}

template <class T>
void pack_matrix(const Matrix<const T>& source, T* packed) {
  const hn::ScalableTag<T> d;
  const int64_t lanes = hn::Lanes(d);
  const int64_t width = kTileShape.vectors * lanes;
  int64_t column = 0;
  if (source.column_stride == 1) {
    pack_whole_panels_from_rows(source, packed);
    column = source.columns / width * width;
  }
  for (; column < source.columns; column += width) {
    T* const panel = packed + column * source.rows;
    const int64_t count = std::min(width, source.columns - column);
    const int64_t padded = round_up(count, lanes);
    for (int64_t row = 1; padded != count && row <= source.rows; ++row) {
      hn::StoreU(hn::Zero(d), d, panel + row * padded - lanes);
    }
    copy_matrix(source.block({0, source.rows}, {column, count}), panel, padded);
  }
}

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

template <class T>
int64_t packed_size(int64_t rows, int64_t columns) {
  return rows * round_up(columns, micro_kernels<T>().lanes);
}

template <class T>
void pack(const Matrix<const T>& source, T* packed) {
  static const auto function = RUSH_FOR_THIS_CPU(pack_matrix<T>);
  function(source, packed);
}

template <class T>
void pack_in_parallel(const Matrix<const T>& source, T* packed) {
  constexpr int64_t kElementsPerThread = 1 << 15;
  const int64_t width = micro_kernels<T>().panel_width;
  const int64_t grain = divide_up(kElementsPerThread, std::max<int64_t>(source.rows, 1) * width);
  parallel_for(0, divide_up(source.columns, width), grain, [&](int64_t begin, int64_t end) {
    // More panels at once would be more streams of stores than a core follows.
    constexpr int64_t kPanelsAtOnce = 8;
    for (int64_t panel = begin; panel < end; panel += kPanelsAtOnce) {
      const int64_t first = panel * width;
      const int64_t last = std::min(std::min(panel + kPanelsAtOnce, end) * width, source.columns);
      pack(source.block({0, source.rows}, {first, last - first}), packed + first * source.rows);
    }
  });
}

void unpack_column(const float* packed, int64_t rows, int64_t columns, int64_t column, float* out) {
  const int64_t width = micro_kernels<float>().panel_width;
  const int64_t first = column / width * width;
  const int64_t stride = packed_size<float>(1, std::min(width, columns - first));
  const float* const source = packed + first * rows + (column - first);
  for (int64_t row = 0; row < rows; ++row) out[row] = source[row * stride];
}

template <class T>
void copy_to_rows(const Matrix<const T>& source, T* target, int64_t target_stride) {
  static const auto function = RUSH_FOR_THIS_CPU(copy_matrix<T>);
  function(source, target, target_stride);
}

template int64_t packed_size<float>(int64_t, int64_t);
template int64_t packed_size<double>(int64_t, int64_t);
template void pack(const Matrix<const float>&, float*);
template void pack(const Matrix<const double>&, double*);
template void pack_in_parallel(const Matrix<const float>&, float*);
template void pack_in_parallel(const Matrix<const double>&, double*);
template void copy_to_rows(const Matrix<const float>&, float*, int64_t);
template void copy_to_rows(const Matrix<const double>&, double*, int64_t);

}  // namespace rush::cpu
#endif
