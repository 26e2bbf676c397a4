#pragma once

#include <string_view>

#include "backends/cpu/indexing/offsets.h"

namespace rush::cpu {

/// The elements of `table` that `offsets` pick.
struct IndexedElements : IndexedShape {
  const TensorBase& table;
  const Offsets& offsets;

  /// Copies them to `out`, which is dense.
  void read(const TensorBase& out) const;

  /// Combines `values`, which broadcast to `sizes`, into them: by "assign", "sum", "prod", "amax"
  /// or "amin". An element that is picked twice gets its values in order, on any number of threads.
  void write(const StridedView& values, std::string_view combine) const;
};

}  // namespace rush::cpu
