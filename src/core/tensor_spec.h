#pragma once

#include <rushlight/tensor_base.h>

#include "core/shape.h"

namespace rush {

/// What a shape rule says of a result.
struct TensorSpec {
  DimVector sizes;
  DimVector strides;
  ScalarType dtype = ScalarType::Undefined;

  static TensorSpec contiguous(IntArrayRef sizes, ScalarType dtype) {
    return {sizes, contiguous_strides(sizes), dtype};
  }
  static TensorSpec in_format(IntArrayRef sizes, ScalarType dtype, MemoryFormat format) {
    return {sizes, dense_strides(sizes, format), dtype};
  }
  /// The sizes of `model` and its order of dimensions, with no gaps: `preserve_format`.
  static TensorSpec like(const TensorBase& model, ScalarType dtype);
  static TensorSpec like(const TensorBase& model) { return like(model, model.dtype()); }
};

/// Where a view lies in its base's storage. The offset counts elements of `dtype`.
struct ViewSpec {
  DimVector sizes;
  DimVector strides;
  int64_t offset = 0;
  ScalarType dtype = ScalarType::Undefined;

  /// The view that changes nothing, for a view operator to edit.
  static ViewSpec of(const TensorBase& tensor) {
    return {tensor.sizes(), tensor.strides(), tensor.storage_offset(), tensor.dtype()};
  }
};

}  // namespace rush
