#pragma once

// A quantized tensor is a view of integers, its levels, that carries their parameters.

#include <optional>

#include <rushlight/tensor.h>

namespace rush {

/// Per tensor it has the two numbers, and per channel the axis and the two 1-d tensors.
struct Quantization {
  double scale = 1;
  int64_t zero_point = 0;
  std::optional<int64_t> axis = {};
  Tensor scales = {};
  Tensor zero_points = {};
};

/// uint8 for quint8, and so on. Throws for a dtype that is not quantized.
ScalarType level_dtype(ScalarType quantized);

/// A view of `levels`, which are uint8, int8 or int32.
Tensor make_quantized(const TensorBase& levels, Quantization quantization);

/// Both throw unless `tensor` is quantized.
const Quantization& quantization_of(const TensorBase& tensor);
Tensor level_view(const TensorBase& tensor);

}  // namespace rush
