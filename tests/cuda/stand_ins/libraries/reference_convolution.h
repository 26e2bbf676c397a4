#pragma once

// The arithmetic of cuDNN's stand-in.

#include <vector>

#include "cuda/stand_ins/libraries/library_support.h"

namespace rush::simulator {

struct StridedTensor {
  cudaDataType type;
  std::vector<int64_t> sizes;
  std::vector<int64_t> strides;
  void* data = nullptr;

  /// In elements, from the first to the last.
  int64_t span() const;
};

/// y is the cross-correlation of x with w, over two or three dimensions.
struct ReferenceConvolution {
  enum Operand { kX, kW, kY };

  /// Ends the program unless the sizes fit each other.
  void require_consistent() const;
  /// `round` is applied to each factor.
  void run(double (*round)(double)) const;

  StridedTensor tensors[3];
  Operand result;
  std::vector<int64_t> strides, dilations, front_paddings, back_paddings;
};

}  // namespace rush::simulator
