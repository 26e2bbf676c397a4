#pragma once

#include <initializer_list>

#include "backends/cpu/strided_iterator.h"

namespace rush::cpu {

/// Tensors of equal sizes, apart from one dimension, seen as lines along that dimension.
struct Lines {
  /// `dim` may be negative. The first tensor gives the lines' length.
  Lines(std::initializer_list<const TensorBase*> tensors, int64_t dim);

  StridedView operands[kMaxOperands];
  Axis along{1, {}};
  /// A step for each line.
  LoopNest starts;
};

}  // namespace rush::cpu
