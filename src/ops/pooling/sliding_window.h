#pragma once

#include <array>
#include <cstdint>

#include <rushlight/array_ref.h>

namespace rush {

/// How a pooling window moves along one dimension.
struct SlidingWindow {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t padding = 0;
  int64_t dilation = 1;

  /// From the first element to the last, both included.
  int64_t reach() const { return (size - 1) * dilation + 1; }
  /// How many places it takes along `extent` elements. Not positive if it does not fit.
  int64_t places(int64_t extent, bool ceil_mode) const;
};

/// Checks a 2-d pooling operator's arguments, and returns the windows along height and width.
std::array<SlidingWindow, 2> sliding_windows(IntArrayRef kernel_size, IntArrayRef stride,
                                             IntArrayRef padding, IntArrayRef dilation = 1);

}  // namespace rush
