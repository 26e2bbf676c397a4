#pragma once

#include "backends/cpu/copy.h"
#include "backends/cpu/scratch.h"

namespace rush::cpu {

/// Rows of floating-point elements. The strides count elements.
struct RowTable {
  const void* data;
  ScalarType dtype;
  int64_t width;
  int64_t row_stride;
  int64_t column_stride;

  static RowTable of(const TensorBase& matrix) {
    return {matrix.data_ptr(), matrix.dtype(), matrix.size(1), matrix.stride(0), matrix.stride(1)};
  }
};

/// Reads the rows of a table as consecutive `T`, in place where it can. `T` is double for a float64
/// table, and float for any other.
template <class T>
class RowReader {
 public:
  explicit RowReader(const RowTable& table)
      : table_(table),
        data_(static_cast<const std::byte*>(table.data)),
        pitch_(table.row_stride * elementSize(table.dtype)),
        bytes_(table.column_stride == 1 ? table.width * elementSize(table.dtype) : 0),
        in_place_(table.dtype == dtype_of<T>() && table.column_stride == 1),
        copy_(table.width) {}

  void prefetch(int64_t row) const {
    constexpr int64_t kCacheLine = 64;
    for (int64_t i = 0; i < bytes_; i += kCacheLine) __builtin_prefetch(data_ + row * pitch_ + i);
  }

  /// Valid until the next call.
  const T* read(int64_t row) const {
    const auto* source = reinterpret_cast<const T*>(data_ + row * pitch_);
    if (in_place_) return source;
    if constexpr (std::is_same_v<T, float>) {
      gather_floats(source, table_.dtype, table_.column_stride, copy_.data(), table_.width);
    } else {
      for (int64_t i = 0; i < table_.width; ++i) copy_[i] = source[i * table_.column_stride];
    }
    return copy_.data();
  }

 private:
  RowTable table_;
  const std::byte* data_;
  int64_t pitch_;
  int64_t bytes_;  // To prefetch.
  bool in_place_;
  Scratch<T> copy_;
};

}  // namespace rush::cpu
