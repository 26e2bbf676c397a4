#pragma once

#include <vector>

#include "core/tensor_spec.h"
#include "runtime/plan_passes/accesses.h"

namespace rush {

/// Does away with a step's copying, by moving one of the two buffers into the other: all tensors
/// that viewed it then view the other's storage. A buffer moves only once, so take the steps from
/// the last to the first, and nested results go straight to their final place.
class BufferMover {
 public:
  BufferMover(Plan& plan, DeviceType device);

  const Accesses& accesses() const { return accesses_; }

  /// The step that writes `result` copies `source` to `place`, which is a part of that. Has the
  /// source computed there, or returns false.
  bool compute_in_place(const Access& source, const Access& result, const ViewSpec& place);

  /// The step that writes `result` copies it from `place`, which `sources` make up. Has its readers
  /// read there, or returns false.
  bool read_in_place(const Access& result, ArrayRef<Access> sources, const ViewSpec& place);

 private:
  bool may_move(const Access& whole) const;
  bool move(const Access& whole, const TensorBase& storage, const ViewSpec& place);
  bool takes_strides(size_t step) const;

  Plan& plan_;
  DeviceType device_;
  Accesses accesses_;
  /// It has moved, or has more readers than `accesses_` knows.
  std::vector<bool> is_settled_;
};

}  // namespace rush
