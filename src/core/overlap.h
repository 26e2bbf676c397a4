#pragma once

#include <rushlight/tensor_base.h>

namespace rush {

/// Whether several elements of `tensor` are plainly one memory location, as after `expand`.
bool overlaps_itself(const TensorBase& tensor);

enum class Overlap {
  None,
  /// The same elements in the same order.
  Exact,
  /// Dense tensors that share some memory.
  Partial,
  /// The ranges meet, but gaps may keep the elements apart.
  Possible,
};

/// Goes by storage and offset, not by address, so it holds on the meta device too.
Overlap overlap_of(const TensorBase& a, const TensorBase& b);

}  // namespace rush
