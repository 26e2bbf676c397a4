#include <utility>

#include "backends/cuda/device/items.cuh"
#include "backends/cuda/device/visit.h"
#include "backends/cuda/primitives/staging.h"
#include "backends/cuda/runtime/launch.h"
#include "backends/cuda/runtime/scratch.h"
#include "backends/cuda/runtime/transfer.h"
#include "kernels/_bisect.h"
#include "kernels/_row_order.h"
#include "ops/reduction/order_keys.h"
#include "ops/search/place_of.h"

namespace rush::cuda_backend {
namespace {

template <class T>
struct Bisection {
  const T* lines;
  int64_t length;
  const T* sought;
  int64_t count;
  int64_t sought_per_line;
  bool right;
};

template <class T>
__global__ void find_places(const Bisection<T> call, int64_t* places) {
  for (const int64_t i : ThreadItems(call.count)) {
    const T* const line = call.lines + i / call.sought_per_line * call.length;
    places[i] = call.right ? place_of<true>(call.sought[i], line, call.length)
                           : place_of<false>(call.sought[i], line, call.length);
  }
}

void bisect(const TensorBase& sorted, const TensorBase& values, bool right, const TensorBase& out) {
  if (out.numel() == 0) return;
  const ScalarType dtype = comparable_dtype(sorted.dtype());
  const StagedInput lines(sorted, dtype), sought(values, dtype);
  visit_among<float, double, int64_t>(dtype, [&]<class T>() {
    launch(find_places<T>, grid_stride_geometry(out.numel()),
           Bisection<T>{lines.data<T>(), sorted.size(-1), sought.data<T>(), out.numel(),
                        sorted.dim() == 1 ? out.numel() : out.size(-1), right},
           out.data_ptr<int64_t>());
  });
}

template <class T>
struct Rows {
  const T* elements;
  int64_t count;
  int64_t width;

  // Equal rows are in the order of their indices.
  __device__ bool precedes(int64_t a, int64_t b) const {
#pragma unroll 1
    for (int64_t column = 0; column < width; ++column) {
      const int64_t of_a = key_of(elements[a * width + column]);
      const int64_t of_b = key_of(elements[b * width + column]);
      if (of_a != of_b) return of_a < of_b;
    }
    return a < b;
  }
};

// A step of a merge sort: each row's new place is its place in its own sorted run, plus the number
// of rows that precede it in the neighbouring one. With no `order`, the rows are as they came.
template <class T>
__global__ void merge_runs(const Rows<T> rows, int64_t run_length, const int64_t* order,
                           int64_t* merged) {
  const auto row_at = [order](int64_t place) { return order != nullptr ? order[place] : place; };
  for (const int64_t place : ThreadItems(rows.count)) {
    const int64_t row = row_at(place);
    const int64_t own_run = place & -run_length;
    const int64_t other_run = own_run ^ run_length;
    const int64_t first =
        first_where(other_run, std::min(other_run + run_length, rows.count),
                    [&](int64_t other) { return rows.precedes(row, row_at(other)); });
    merged[(own_run & ~run_length) + (place - own_run) + (first - other_run)] = row;
  }
}

void row_order(const TensorBase& self, const TensorBase& out) {
  const int64_t count = out.numel();
  if (count == 0) return;
  const ScalarType dtype = self.is_floating_point() ? kDouble : kLong;
  const StagedInput elements(self, dtype);
  const Scratch spare(count * sizeof(int64_t));
  int64_t* order = spare.as<int64_t>();
  int64_t* merged = out.data_ptr<int64_t>();
  visit_among<double, int64_t>(dtype, [&]<class T>() {
    for (int64_t run_length = 1; run_length == 1 || run_length < count; run_length *= 2) {
      launch(merge_runs<T>, grid_stride_geometry(count),
             Rows<T>{elements.data<T>(), count, self.size(1)}, run_length,
             run_length > 1 ? order : nullptr, merged);
      std::swap(order, merged);
    }
  });
  if (order != out.data_ptr()) copy_bytes(out.data_ptr(), order, out.nbytes());
}

}  // namespace

void register_search_kernels() {
  kernels::_bisect.set(kCUDA, bisect);
  kernels::_row_order.set(kCUDA, row_order);
}

}  // namespace rush::cuda_backend
