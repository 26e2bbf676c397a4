#pragma once

#include <rushlight/tensor_base.h>

namespace rush {

/// Where the members of a row's pairs lie, in an operand of `_rotate`.
struct RotaryPairs {
  int64_t step;
  /// From the first member to the second. It is 0 in a table with one entry for both.
  int64_t gap;

  static RotaryPairs in(const TensorBase& tensor, int64_t width, bool are_neighbours) {
    const int64_t stride = tensor.stride(-1);
    if (tensor.size(-1) < width) return {stride, 0};
    if (are_neighbours) return {2 * stride, stride};
    return {stride, width / 2 * stride};
  }
};

}  // namespace rush
