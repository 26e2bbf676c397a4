#pragma once

// Sorting and searching, along the last dimension.

#include "backends/vulkan/runtime/view.h"

namespace rush::vulkan_backend {

struct Order {
  /// Ascending int64. They are the elements themselves, if those are integers in ascending order.
  View keys;
  /// Where each came from.
  View origins;
};

/// It is stable. NaN is the largest number.
Order order_of(const View& lines, bool descending = false);

/// For each of `values`, how many elements of its line are below it, or not above it. The lines'
/// other dimensions broadcast with all of theirs. Both are integers, or of one dtype.
void bisect(const View& lines, const View& values, bool counts_equal, const View& places);
/// In new memory, for values that have the result's sizes.
View places_among(const View& lines, const View& values, bool counts_equal);

}  // namespace rush::vulkan_backend
