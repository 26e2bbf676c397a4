#pragma once

#include <cstdint>
#include <type_traits>

namespace rush::cpu {

constexpr int64_t divide_up(int64_t value, int64_t divisor) {
  const int64_t sum = value + divisor - 1;
  // Many x86 cores divide 32 bits several times faster than 64, and small products notice.
  if (((sum | divisor) >> 32) == 0)
    return static_cast<uint32_t>(sum) / static_cast<uint32_t>(divisor);
  return sum / divisor;
}
constexpr int64_t round_up(int64_t value, int64_t unit) { return divide_up(value, unit) * unit; }

/// The size of the fewest equal blocks, of at most about `limit`, that cover `total`.
constexpr int64_t even_block(int64_t total, int64_t limit, int64_t unit = 1) {
  return total <= limit ? total : round_up(divide_up(total, divide_up(total, limit)), unit);
}

struct Interval {
  int64_t first = 0;
  int64_t count = 0;

  int64_t end() const { return first + count; }
};

/// A view of a strided matrix. Strides count elements.
template <class T>
struct Matrix {
  T* data = nullptr;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t row_stride = 0;
  int64_t column_stride = 1;

  T* at(int64_t row, int64_t column) const {
    return data + row * row_stride + column * column_stride;
  }
  Matrix block(Interval some_rows, Interval some_columns) const {
    return {at(some_rows.first, some_columns.first), some_rows.count, some_columns.count,
            row_stride, column_stride};
  }
  Matrix transposed() const { return {data, columns, rows, column_stride, row_stride}; }
  bool has_contiguous_rows() const { return column_stride == 1 || columns <= 1; }

  operator Matrix<const T>() const
    requires(!std::is_const_v<T>)
  {
    return {data, rows, columns, row_stride, column_stride};
  }
};

/// Where each row of an operand starts: evenly spaced, or at `offsets` if they are given.
template <class T>
struct Rows {
  T* data = nullptr;
  int64_t stride = 0;
  const int64_t* offsets = nullptr;

  T* operator[](int64_t row) const {
    return data + (offsets != nullptr ? offsets[row] : row * stride);
  }
};

}  // namespace rush::cpu
