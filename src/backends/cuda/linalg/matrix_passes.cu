#include "backends/cuda/device/items.cuh"
#include "backends/cuda/device/visit.h"
#include "backends/cuda/linalg/matrix_passes.h"
#include "backends/cuda/runtime/faults.cuh"
#include "backends/cuda/runtime/launch.h"

namespace rush::cuda_backend {
namespace {

// A stack as real numbers, of which a complex element has two.
template <class T>
struct Reals {
  explicit Reals(const MatrixStack& stack)
      : data(static_cast<T*>(stack.data)),
        count(stack.count),
        rows(stack.rows),
        columns(stack.columns),
        parts(isComplexType(stack.dtype) ? 2 : 1) {}

  constexpr int64_t numel() const { return count * columns * rows * parts; }
  constexpr int64_t row_of(int64_t index) const { return index / parts % rows; }
  constexpr int64_t column_of(int64_t index) const { return index / (parts * rows) % columns; }
  constexpr int64_t matrix_of(int64_t index) const { return index / (parts * rows * columns); }
  constexpr bool lies_in(Triangle part, int64_t index) const {
    if (part == Triangle::Both) return true;
    return part == Triangle::Lower ? row_of(index) >= column_of(index)
                                   : row_of(index) <= column_of(index);
  }

  T* data;
  int64_t count, rows, columns, parts;
};

template <class Body>
void with_reals(const MatrixStack& stack, const Body& body) {
  visit_among<float, double>(toRealValueType(stack.dtype),
                             [&]<class T>() { body(Reals<T>(stack)); });
}

__global__ void write_addresses(char* first, int64_t step, int64_t count, void** out) {
  for (const int64_t i : ThreadItems(count)) out[i] = first + i * step;
}

template <class T>
__global__ void clear_outside(Reals<T> stack, Triangle kept) {
  for (const int64_t i : ThreadItems(stack.numel())) {
    if (!stack.lies_in(kept, i)) stack.data[i] = 0;
  }
}

template <class T>
__global__ void find_non_finite(Reals<T> stack, Triangle part, FaultSink found) {
  for (const int64_t i : ThreadItems(stack.numel())) {
    // Only a finite number times zero is zero.
    if (stack.data[i] * 0 != 0 && stack.lies_in(part, i))
      report_fault(found, stack.column_of(i), stack.matrix_of(i));
  }
}

FaultSink bad_pivot_sink() {
  return fault_sink(FaultKind::Error,
                    "pivots must be from 1 to {}, as linalg_lu_factor gives them, but one is {}");
}

template <class T>
__device__ void exchange(T* values, int64_t spacing, int64_t rows, int64_t row, int64_t pivot,
                         const FaultSink& bad_pivot) {
  if (pivot < 1 || pivot > rows) return report_fault(bad_pivot, rows, pivot);
  const T value = values[row * spacing];
  values[row * spacing] = values[(pivot - 1) * spacing];
  values[(pivot - 1) * spacing] = value;
}

// A thread takes a column, or one part of it.
template <class T>
__global__ void exchange_in_columns(Reals<T> stack, const int32_t* pivots, bool undoes,
                                    FaultSink bad_pivot) {
  const int64_t rows = stack.rows;
  for (const int64_t i : ThreadItems(stack.numel() / rows)) {
    const int64_t column = i / stack.parts;
    T* const values = stack.data + column * rows * stack.parts + i % stack.parts;
    const int32_t* const own = pivots + column / stack.columns * rows;
    for (int64_t step = 0; step < rows; ++step) {
      const int64_t row = undoes ? rows - 1 - step : step;
      exchange(values, stack.parts, rows, row, own[row], bad_pivot);
    }
  }
}

__global__ void follow_pivots(const int32_t* pivots, int64_t count, int64_t length, int64_t rows,
                              int64_t* out, FaultSink bad_pivot) {
  for (const int64_t i : ThreadItems(count)) {
    int64_t* const order = out + i * rows;
    for (int64_t row = 0; row < rows; ++row) order[row] = row;
    for (int64_t row = 0; row < length; ++row)
      exchange(order, 1, rows, row, pivots[i * length + row], bad_pivot);
  }
}

// Of a pair, the eigenvalue with the positive imaginary part comes first.
template <class T>
__global__ void join_parts(Reals<T> packed, const T* values, T* out) {
  const int64_t order = packed.rows;
  for (const int64_t i : ThreadItems(packed.numel())) {
    const T imaginary = values[2 * (i / order) + 1];
    const bool is_first = imaginary > 0 && packed.column_of(i) + 1 < order;
    const bool is_second = imaginary < 0 && packed.column_of(i) > 0;
    out[2 * i] = packed.data[is_second ? i - order : i];
    out[2 * i + 1] = is_first ? packed.data[i + order] : is_second ? -packed.data[i] : 0;
  }
}

}  // namespace

Scratch list_addresses(const MatrixStack& stack) {
  Scratch addresses(stack.count * sizeof(void*));
  launch(write_addresses, grid_stride_geometry(stack.count), static_cast<char*>(stack.data),
         stack.size() * static_cast<int64_t>(elementSize(stack.dtype)), stack.count,
         addresses.as<void*>());
  return addresses;
}

void keep_triangle(const MatrixStack& stack, Triangle kept) {
  with_reals(stack, [&]<class T>(const Reals<T>& reals) {
    launch(clear_outside<T>, grid_stride_geometry(reals.numel()), reals, kept);
  });
}

void report_non_finite(const MatrixStack& stack, Triangle part) {
  const FaultSink found =
      fault_sink(FaultKind::LinAlgError,
                 "the input must be finite, but column {} of matrix {} holds an infinity or a NaN");
  with_reals(stack, [&]<class T>(const Reals<T>& reals) {
    launch(find_non_finite<T>, grid_stride_geometry(reals.numel()), reals, part, found);
  });
}

void exchange_rows(const MatrixStack& stack, const int32_t* pivots, bool undoes) {
  with_reals(stack, [&]<class T>(const Reals<T>& reals) {
    launch(exchange_in_columns<T>, grid_stride_geometry(reals.numel() / reals.rows), reals, pivots,
           undoes, bad_pivot_sink());
  });
}

void order_rows(const int32_t* pivots, int64_t count, int64_t length, int64_t rows, int64_t* out) {
  launch(follow_pivots, grid_stride_geometry(count), pivots, count, length, rows, out,
         bad_pivot_sink());
}

void unpack_eigenvectors(const MatrixStack& packed, const void* values, void* out) {
  with_reals(packed, [&]<class T>(const Reals<T>& reals) {
    launch(join_parts<T>, grid_stride_geometry(reals.numel()), reals, static_cast<const T*>(values),
           static_cast<T*>(out));
  });
}

}  // namespace rush::cuda_backend
