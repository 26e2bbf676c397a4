#pragma once

#include <cstdint>

namespace rush {

/// How many of the sorted elements are below `value`, or with `kRight` not above it. A NaN goes
/// after everything. The steps use no branch, which would be mispredicted half the time.
template <bool kRight, class T>
constexpr int64_t place_of(T value, const T* sorted, int64_t length) {
  int64_t first = 0;
  while (length > 0) {
    const int64_t half = length / 2;
    const T middle = sorted[first + half];
    const int64_t goes_on = (kRight ? middle > value : middle >= value) ? 0 : 1;
    first += goes_on * (half + 1);
    length = (length - goes_on) / 2;
  }
  return first;
}

}  // namespace rush
