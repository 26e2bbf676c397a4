#pragma once

// Reads and writes at indices into the last dimension of a table. An index that is out of range
// reads zero, and writes nothing.

#include "backends/vulkan/primitives/folds.h"

namespace rush::vulkan_backend {

/// The table's other dimensions broadcast with all of those of `indices` and `values`.
void read_indexed(const View& table, const View& indices, const View& values);
void write_indexed(const View& table, const View& indices, const View& values);

/// As `gather` along the last dimension, where the others broadcast.
inline void gather_lines(const View& table, const View& indices, const View& values) {
  read_indexed(table.inserted(-2), indices, values);
}
/// In new memory.
View gathered(const View& table, const View& indices);

/// Here `indices` and `values` have a last dimension of their own. The values of equal indices are
/// folded in its order.
void fold_indexed(int fold, const View& table, const View& indices, const View& values);

/// The weighted sums, or with `winners` the largest, of the elements that runs of indices pick.
struct Bags {
  /// These have a last dimension of their own. The weights may be absent.
  View table;
  View indices;
  View weights;
  /// Its last dimension has where a run begins and ends. If it is absent, a run has all indices.
  View bounds;
  View winners;
};

void fold_bags(const Bags& bags, const View& result);

}  // namespace rush::vulkan_backend
