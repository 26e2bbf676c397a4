#pragma once

#include <initializer_list>

#include "backends/cpu/strided_iterator.h"

namespace rush::cpu {

/// Tensors of equal sizes, apart from one dimension, seen as lines along that dimension.
struct Lines {
  /// `dim` may be negative. The first tensor gives the lines' length; the others may lack `dim`.
  Lines(std::initializer_list<const TensorBase*> tensors, int64_t dim);

  /// From a line to its nearest neighbour.
  Axis across() const { return starts.axis(0); }
  /// Whether neighbouring lines are nearer to each other than the elements of one.
  bool lie_side_by_side(size_t operand) const {
    return across().size > 1 && across().strides[operand] < along.strides[operand];
  }

  /// A step for each group of neighbours. The last along `across` may be smaller.
  LoopNest in_groups(int64_t group_size) const;
  int64_t lines_in(const Odometer& group, int64_t group_size) const {
    return std::min(group_size, across().size - group.index(0) * group_size);
  }
  /// A row for each line of a group, from `position` on.
  Tile tile(size_t operand, const Odometer& group, int64_t position = 0) const;

  StridedView operands[kMaxOperands];
  Axis along{1, {}};
  /// A step for each line.
  LoopNest starts;
};

}  // namespace rush::cpu
