#pragma once

// What the quantizing operators share. A value is (level - zero point) x scale. Like PyTorch, they
// multiply by the scale's reciprocal and round ties to even, so the levels are exactly PyTorch's.

#include <rushlight/tensor.h>

namespace rush {

struct LevelRange {
  int64_t min;
  int64_t max;
};

/// The levels that `dtype` can store. Throws unless it is one for quantized values.
LevelRange levels_of(ScalarType dtype);

/// Clamps floating-point `levels`, which it may overwrite, and stores them as `dtype`.
Tensor saturated(Tensor levels, LevelRange range, ScalarType dtype);

/// A view of a parameter with an element for each index of `axis`, which broadcasts to `tensor`.
Tensor per_channel(const Tensor& parameter, const Tensor& tensor, int64_t axis);
/// A parameter with one element, as a 0-d tensor of `dtype`.
Tensor per_tensor(const Tensor& parameter, ScalarType dtype);

}  // namespace rush
