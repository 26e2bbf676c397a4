#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "backends/cpu/strided_iterator.h"

namespace rush::cpu {

/// Cache lines that will be needed soon. A head's rows are short and far apart, so no hardware
/// prefetcher finds them: the products fetch them one at a time, behind their arithmetic.
class PrefetchQueue {
 public:
  PrefetchQueue() { clear(); }

  void clear() {
    next_ = 0;
    set_size(0);
  }

  /// Adds the top left corner of a matrix, if its rows are contiguous, as far as there is room.
  void add(const Tile& matrix, TileSize size) {
    if (matrix.column_stride != 1) return;
    const auto element_bytes = static_cast<int64_t>(elementSize(matrix.dtype));
    const auto skew = static_cast<int64_t>(reinterpret_cast<uintptr_t>(matrix.data) % kLineBytes);
    const int64_t row_lines = (skew + size.columns * element_bytes + kLineBytes - 1) / kLineBytes;
    const int64_t rows = std::min(size.rows, (kCapacity - size_) / row_lines);
    const int64_t row_bytes = matrix.row_stride * element_bytes;
    uintptr_t* entry = lines_ + size_;
    uintptr_t address = reinterpret_cast<uintptr_t>(matrix.data);
    for (int64_t row = 0; row < rows; ++row, address += row_bytes) {
      for (int64_t line = 0; line < row_lines; ++line) *entry++ = address + line * kLineBytes;
    }
    set_size(size_ + rows * row_lines);
  }

  /// Takes `count` lines, for a loop that does not test for the end: past it, entries are harmless.
  /// `count` is at most `kMostTaken`.
  const uintptr_t* take(int64_t count) {
    const int64_t first = next_;
    next_ = std::min(next_ + count, size_);
    return lines_ + first;
  }

  static constexpr int64_t kMostTaken = 64;

 private:
  static constexpr int64_t kLineBytes = 64;
  static constexpr int64_t kCapacity = 2048;

  void set_size(int64_t size) {
    size_ = size;
    std::fill_n(lines_ + size, kMostTaken, reinterpret_cast<uintptr_t>(this));
  }

  int64_t next_;
  int64_t size_;
  uintptr_t lines_[kCapacity + kMostTaken];
};

}  // namespace rush::cpu
