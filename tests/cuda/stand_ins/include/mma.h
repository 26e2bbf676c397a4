#pragma once

// The part of `nvcuda::wmma` that our kernels use: 16 x 16 x 16 products that sum in float32. A
// lane has 8 elements of an accumulator, and keeps the rows and columns of the operands that those
// need. Like the real calls, these do not order a warp's accesses to memory.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>

#include "cuda/simulator/device_work.h"
#include "cuda/simulator/language/threads.h"

namespace nvcuda::wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major };

namespace simulated {

inline constexpr int kSide = 16;
inline constexpr int kRows = 2;
inline constexpr int kColumns = 4;

inline int own_row(int i) { return rush::simulator::current_lane() / 4 + 8 * i; }
inline int own_column(int j) { return rush::simulator::current_lane() % 4 * 2 + j % 2 + j / 2 * 8; }

template <class T>
void check_tile(const T* start, unsigned stride) {
  if (reinterpret_cast<uintptr_t>(start) % 32 != 0 || stride * sizeof(T) % 16 != 0) {
    rush::simulator::fail("a wmma tile must start at a multiple of 32 bytes, and its rows of 16");
  }
}

// Some lines of a tile, each across the products' shared dimension.
template <int kCount, class T>
void load_lines(float (&lines)[kCount][kSide], int (*line_at)(int), const T* start,
                unsigned between_lines, unsigned along_lines) {
  check_tile(start, between_lines * along_lines);
  for (int i = 0; i < kCount; ++i) {
    const T* const line = start + line_at(i) * between_lines;
    for (int k = 0; k < kSide; ++k) lines[i][k] = static_cast<float>(line[k * along_lines]);
  }
}

}  // namespace simulated

template <class Use, int kM, int kN, int kK, class T, class Order = void>
struct fragment;

template <class T>
struct fragment<matrix_a, 16, 16, 16, T, row_major> {
  float rows[simulated::kRows][simulated::kSide];
};

template <class T, class Order>
struct fragment<matrix_b, 16, 16, 16, T, Order> {
  float columns[simulated::kColumns][simulated::kSide];
};

template <>
struct fragment<accumulator, 16, 16, 16, float> {
  static constexpr int num_elements = simulated::kRows * simulated::kColumns;
  float x[num_elements];
};

namespace simulated {

using Sums = fragment<accumulator, 16, 16, 16, float>;

inline unsigned offset_of(int element, unsigned stride) {
  return own_row(element % kRows) * stride + own_column(element / kRows);
}

}  // namespace simulated

template <class T>
void load_matrix_sync(fragment<matrix_a, 16, 16, 16, T, row_major>& a, const T* start,
                      unsigned stride) {
  simulated::load_lines(a.rows, simulated::own_row, start, stride, 1);
}

template <class T>
void load_matrix_sync(fragment<matrix_b, 16, 16, 16, T, col_major>& b, const T* start,
                      unsigned stride) {
  simulated::load_lines(b.columns, simulated::own_column, start, stride, 1);
}

template <class T>
void load_matrix_sync(fragment<matrix_b, 16, 16, 16, T, row_major>& b, const T* start,
                      unsigned stride) {
  simulated::load_lines(b.columns, simulated::own_column, start, 1, stride);
}

inline void load_matrix_sync(simulated::Sums& sums, const float* start, unsigned stride, layout_t) {
  simulated::check_tile(start, stride);
  for (int i = 0; i < sums.num_elements; ++i) sums.x[i] = start[simulated::offset_of(i, stride)];
}

inline void store_matrix_sync(float* start, const simulated::Sums& sums, unsigned stride,
                              layout_t) {
  simulated::check_tile(start, stride);
  for (int i = 0; i < sums.num_elements; ++i) start[simulated::offset_of(i, stride)] = sums.x[i];
}

inline void fill_fragment(simulated::Sums& sums, float value) {
  for (float& each : sums.x) each = value;
}

template <class T, class Order>
void mma_sync(simulated::Sums& result, const fragment<matrix_a, 16, 16, 16, T, row_major>& a,
              const fragment<matrix_b, 16, 16, 16, T, Order>& b, const simulated::Sums& addend) {
  for (int i = 0; i < result.num_elements; ++i) {
    float sum = addend.x[i];
    for (int k = 0; k < simulated::kSide; ++k) {
      sum += a.rows[i % simulated::kRows][k] * b.columns[i / simulated::kRows][k];
    }
    result.x[i] = sum;
  }
}

}  // namespace nvcuda::wmma
