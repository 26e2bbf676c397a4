#pragma once

#include <cstdint>

#include "backends/cuda/libraries/dense_array.h"

namespace rush::cuda_backend {

/// Dense column-major matrices, one after the other, as the libraries take them and as the rules
/// lay out most results. None is empty.
struct MatrixStack {
  /// From the sizes of a view that lies so. Throws if a matrix is too large for 32-bit counts.
  static MatrixStack of(const DeviceView& view);

  int64_t size() const { return int64_t{rows} * columns; }
  template <class T = void>
  T* at(int64_t index) const {
    return static_cast<T*>(advanced(data, index * size(), dtype));
  }

  void* data;
  ScalarType dtype;
  int64_t count;
  int rows;
  int columns;
};

/// Copies `source`, which broadcasts, to a column-major result for a library to work on.
MatrixStack copied_into(const TensorBase& source, const TensorBase& result);

/// For a library that overwrites its input.
DenseArray column_major_copy(const TensorBase& matrices);

/// `tensor`, or a copy that is aligned for the libraries and is column-major, or contiguous.
DenseArray as_column_major(const TensorBase& matrices);
DenseArray as_vectors(const TensorBase& vectors);

/// For column-major matrices of any sizes.
void set_to_identities(const DeviceView& matrices);

}  // namespace rush::cuda_backend
