#pragma once

// cuBLASLt and cuDNN multiply signed bytes, and know of no zero points. With a and w as levels, and
// za and zw as their zero points, the sum that is wanted follows from theirs:
//   sum (a - za)(w - zw) = sum a w - za sum (w - zw) - zw sum a
// The second sum is packed with the weight. The third comes from one more output, whose weights
// are all 1, and only weights with zero points pay for that.

#include <cstdint>

#include <rushlight/tensor_base.h>

namespace rush::cuda_backend {

/// Tensor cores want the depth and the number of outputs in multiples of this.
inline constexpr int64_t kLevelUnit = 16;

constexpr int64_t in_level_units(int64_t count) {
  return (count + kLevelUnit - 1) / kLevelUnit * kLevelUnit;
}

/// The value is the packed tensor's first size, so that the host knows it without a wait.
enum class WeightForm : int64_t { Symmetric = 1, Rotated = 2, WithZeroPoints = 4 };

/// The parts of a packed tensor. Weight k of output c is (level - zero_points[c]) x scales[c].
struct PackedWeight {
  /// Throws unless `packed` holds a weight of these sizes.
  static PackedWeight of(const TensorBase& packed, IntArrayRef sizes);

  WeightForm form;
  int64_t outputs;
  int64_t depth;
  /// The levels are a dense matrix of `rows` x `pitch`, padded with zeros.
  int64_t rows;
  int64_t pitch;
  int8_t* levels;
  float* scales;
  int32_t* zero_points;
  /// Of level - zero point, over the depth.
  int32_t* sums;
};

TensorBase pack_int8_weight(const TensorBase& weight, const TensorBase& scales,
                            const TensorBase& zero_points, bool rotate);

}  // namespace rush::cuda_backend
