// Results in which an element follows from its position: triangles, repeats and combinations.

#include <algorithm>

#include "backends/cuda/copy/copy.h"
#include "backends/cuda/device/items.cuh"
#include "backends/cuda/device/unravel.h"
#include "backends/cuda/device/words.cuh"
#include "backends/cuda/primitives/scan_and_sort.h"
#include "backends/cuda/runtime/faults.cuh"
#include "backends/cuda/runtime/launch.h"
#include "backends/cuda/runtime/scratch.h"
#include "kernels/_combination_positions.h"
#include "kernels/_repeat_positions.h"
#include "kernels/tril.h"
#include "kernels/triu.h"

namespace rush::cuda_backend {
namespace {

struct Triangle {
  // Over matrices, rows, columns and an element's words.
  Unravel<4> words;
  int word_bytes;
  int64_t diagonal;
  bool is_lower;
};

__global__ void copy_triangle(Triangle triangle, const std::byte* source, std::byte* target) {
  for (const int64_t item : ThreadItems(triangle.words.count())) {
    const auto at = triangle.words(item);
    const int64_t diagonal = at[2] - at[1];
    const bool keeps =
        triangle.is_lower ? diagonal <= triangle.diagonal : diagonal >= triangle.diagonal;
    const int64_t offset = item * triangle.word_bytes;
    store_word(target + offset, triangle.word_bytes,
               keeps ? load_word(source + offset, triangle.word_bytes) : Word{});
  }
}

template <bool kLower>
void keep_triangle(const TensorBase& self, int64_t diagonal, const TensorBase& out) {
  if (out.numel() == 0) return;
  const TensorBase source = as_contiguous(self);
  const int word_bytes = widest_word(out.element_size(), {source.data_ptr(), out.data_ptr()});
  const int64_t rows = out.size(-2);
  const int64_t columns = out.size(-1);
  const Unravel<4> words(
      {out.numel() / (rows * columns), rows, columns, out.element_size() / word_bytes});
  launch(copy_triangle, grid_stride_geometry(words.count()),
         Triangle{words, word_bytes, diagonal, kLower},
         static_cast<const std::byte*>(source.data_ptr()), static_cast<std::byte*>(out.data_ptr()));
}

struct Repeats {
  const int64_t* counts;
  int64_t length;
  int64_t total;
  // The sums of the counts, from the first on.
  int64_t* ends;
  FaultSink negative;
  FaultSink too_many;
  FaultSink too_few;
};

// A bad count is taken as 0, so that the sums neither fall nor overflow.
__global__ void check_counts(Repeats repeats) {
  for (const int64_t i : ThreadItems(repeats.length)) {
    const int64_t count = repeats.counts[i];
    if (count < 0) report_fault(repeats.negative, count);
    if (count > repeats.total) report_fault(repeats.too_many, repeats.total);
    repeats.ends[i] = count < 0 || count > repeats.total ? 0 : count;
  }
}

__global__ void write_positions(Repeats repeats, void* out, bool is_int64) {
  if (blockIdx.x == 0 && threadIdx.x == 0) {
    const int64_t made = repeats.length > 0 ? repeats.ends[repeats.length - 1] : 0;
    if (made > repeats.total) report_fault(repeats.too_many, repeats.total);
    if (made < repeats.total) report_fault(repeats.too_few, repeats.total, made);
  }
  for (const int64_t item : ThreadItems(repeats.total)) {
    const int64_t position = first_where<int64_t>(
        0, repeats.length - 1, [&](int64_t i) { return repeats.ends[i] > item; });
    if (is_int64) {
      static_cast<int64_t*>(out)[item] = position;
    } else {
      static_cast<int32_t*>(out)[item] = static_cast<int32_t>(position);
    }
  }
}

void repeat_positions(const TensorBase& counts, int64_t total, const TensorBase& out) {
  const TensorBase dense = contiguous_as(counts, kLong);
  const Scratch ends(counts.numel() * sizeof(int64_t));
  const Repeats repeats{
      .counts = dense.data_ptr<int64_t>(),
      .length = counts.numel(),
      .total = total,
      .ends = ends.as<int64_t>(),
      .negative = fault_sink(FaultKind::Error, "repeats must not be negative, but got {}"),
      .too_many = fault_sink(FaultKind::Error, "output_size is {}, but the repeats make more"),
      .too_few = fault_sink(FaultKind::Error, "output_size is {}, but the repeats make {}")};
  launch(check_counts, grid_stride_geometry(repeats.length), repeats);
  inclusive_sum(repeats.ends, repeats.ends, repeats.length);
  launch(write_positions, grid_stride_geometry(std::max<int64_t>(total, 1)), repeats,
         out.data_ptr(), out.dtype() == kLong);
}

// No product exceeds `k` times the result.
__device__ int64_t binomial(int64_t n, int64_t k) {
  if (k > n) return 0;
  int64_t count = 1;
#pragma unroll 1
  for (int64_t i = 1; i <= k && i <= n - k; ++i) count = count * (n - i + 1) / i;
  return count;
}

// In the combinatorial number system, the number of rows that follow one is the sum, over its
// places, of the ways to fill the remaining places from the later elements. A choice with
// replacement is one without, from a larger pool, with its place taken off each position.
__global__ void write_combinations(int64_t rows, int64_t places, int64_t pool,
                                   bool with_replacement, int64_t* out) {
  for (const int64_t row : ThreadItems(rows)) {
    int64_t following = rows - 1 - row;
    int64_t later = pool;
#pragma unroll 1
    for (int64_t place = 0; place < places; ++place) {
      const auto is_too_many = [&](int64_t n) { return binomial(n, places - place) > following; };
      later = first_where<int64_t>(0, later, is_too_many) - 1;
      following -= binomial(later, places - place);
      out[row * places + place] = pool - 1 - later - (with_replacement ? place : 0);
    }
  }
}

void combination_positions(const TensorBase& self, int64_t r, bool with_replacement,
                           const TensorBase& out) {
  launch(write_combinations, grid_stride_geometry(out.size(0)), out.size(0), r,
         self.numel() + (with_replacement ? r - 1 : 0), with_replacement, out.data_ptr<int64_t>());
}

}  // namespace

void register_pattern_kernels() {
  kernels::tril.set(kCUDA, keep_triangle<true>);
  kernels::triu.set(kCUDA, keep_triangle<false>);
  kernels::_repeat_positions.set(kCUDA, repeat_positions);
  kernels::_combination_positions.set(kCUDA, combination_positions);
}

}  // namespace rush::cuda_backend
