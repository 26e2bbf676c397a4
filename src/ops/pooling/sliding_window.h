#pragma once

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

/// A pooling operator's arguments. Each list has a number for each dimension, or one for all.
struct PoolingWindow {
  IntArrayRef kernel_size;
  IntArrayRef stride;  ///< If it is empty, `kernel_size`.
  IntArrayRef padding;
  IntArrayRef dilation;  ///< May be empty.

  /// Checks them for `rank` dimensions, and returns the window along one of those.
  SlidingWindow along(int64_t axis, int64_t rank) const;
};

/// The entry for `axis` of a list of `rank` numbers, or of one that stands for all.
int64_t entry_of(const char* name, IntArrayRef values, int64_t axis, int64_t rank);

}  // namespace rush
