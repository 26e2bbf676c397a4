#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

namespace rush {

/// Fills `rows` with the ways to choose `r` of `count` places, in order. There is at least one.
inline void list_combinations(int64_t count, int64_t r, bool with_replacement,
                              std::span<int64_t> rows) {
  const int64_t gap = with_replacement ? 0 : 1;
  int64_t* row = rows.data();
  for (int64_t i = 0; i < r; ++i) row[i] = i * gap;
  for (int64_t left = std::ssize(rows) / r; left > 1; --left) {
    row = std::copy_n(row, r, row + r) - r;
    int64_t grows = r - 1;
    while (row[grows] == count - 1 - (r - 1 - grows) * gap) --grows;
    ++row[grows];
    for (int64_t i = grows + 1; i < r; ++i) row[i] = row[i - 1] + gap;
  }
}

}  // namespace rush
