#pragma once

#include <cstdint>

#include "backends/cuda/device/offset_map.h"

namespace rush::cuda_backend {

/// An input and a result of any strides, seen as lines along one dimension.
struct Lines {
  /// The input is not empty, and gives the lines' length. The result's may differ, and it may lack
  /// `dim`, which may be negative.
  Lines(const TensorBase& input, const TensorBase& result, int64_t dim);

  /// From a line's index to its first element in the input and in the result.
  OffsetMap<2> starts;
  int64_t count;
  int64_t length = 1;
  int64_t input_step = 0;
  int64_t result_step = 0;
  /// How many neighbouring lines of the input lie nearer to each other than the elements of one.
  int64_t side_by_side;
};

}  // namespace rush::cuda_backend
