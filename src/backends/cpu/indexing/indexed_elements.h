#pragma once

#include <string_view>

#include "backends/cpu/indexing/offsets.h"

namespace rush::cpu {

/// The elements that indices pick from a table, as an array of `sizes`. Each lies in the table at
/// the sum of two parts: one by `table_strides`, which are 0 where an index takes over, and one
/// looked up in `offsets` by `offset_strides`.
struct IndexedElements {
  const TensorBase& table;
  const Offsets& offsets;
  DimVector sizes;
  DimVector table_strides;
  DimVector offset_strides;

  /// Copies them to `out`, which is dense.
  void read(const TensorBase& out) const;

  /// Combines `values`, which broadcast to `sizes`, into them: by "assign", "sum", "prod", "amax"
  /// or "amin". An element that is picked twice gets its values in order, on any number of threads.
  void write(const StridedView& values, std::string_view combine) const;
};

}  // namespace rush::cpu
