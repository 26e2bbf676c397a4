#pragma once

#include <algorithm>
#include <cstdint>

#include "backends/cpu/gemm/matrix.h"
#include "backends/cpu/gemm/tile.h"

namespace rush::cpu {

/// The pieces of a matrix that is about to be copied, each as wide as a panel, in memory's order.
template <class T>
class SourcePieces {
 public:
  SourcePieces() = default;
  SourcePieces(const Matrix<const T>& source, int64_t width)
      : lines_(source.column_stride == 1 ? source : source.transposed()), width_(width) {
    if (lines_.column_stride != 1 || lines_.columns == 0) lines_.rows = 0;
    // A row that starts within a cache line reaches into one more.
    constexpr int64_t kLine = kCacheLineBytes / sizeof(T);
    const bool is_aligned = reinterpret_cast<uintptr_t>(source.data) % kCacheLineBytes == 0 &&
                            lines_.row_stride % kLine == 0;
    if (!is_aligned) lines_.columns += kLine - 1;
    remaining_ = lines_.rows * divide_up(lines_.columns, width);
    last_column_ = std::max<int64_t>(lines_.columns / kLine * kLine - width, 0);
  }

  int64_t remaining() const { return remaining_; }

  /// Puts up to `most` of them in `list`, and returns how many.
  int64_t take(const T** __restrict list, int64_t most) {
    const int64_t count = std::min(most, remaining_);
    for (int64_t i = 0; i < count; ++i) {
      list[i] = lines_.data + std::min(column_, last_column_);
      if ((column_ += width_) < lines_.columns) continue;
      column_ = 0;
      lines_.data += lines_.row_stride;
    }
    remaining_ -= count;
    return count;
  }

 private:
  Matrix<const T> lines_;
  int64_t width_ = 0;
  int64_t remaining_ = 0;
  int64_t column_ = 0;
  int64_t last_column_ = 0;
};

}  // namespace rush::cpu
