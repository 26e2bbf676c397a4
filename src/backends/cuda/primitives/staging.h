#pragma once

// Lets a kernel be written for dense tensors of a few dtypes. A tensor that suits it is used in
// place, and any other passes through a copy. An undefined tensor stays undefined.

#include <rushlight/tensor_base.h>

#include "backends/cuda/primitives/elements.h"

namespace rush::cuda_backend {

inline Elements elements_of(const TensorBase& tensor) {
  return tensor.defined() ? Elements{tensor.data_ptr(), tensor.dtype()} : Elements{};
}

class StagedInput {
 public:
  /// In its own dtype.
  explicit StagedInput(const TensorBase& tensor, MemoryFormat format = MemoryFormat::Contiguous);
  StagedInput(const TensorBase& tensor, ScalarType dtype,
              MemoryFormat format = MemoryFormat::Contiguous);
  /// In a dtype that `with_pointer` takes for arithmetic in `compute`: its own, if possible.
  static StagedInput computed_in(const TensorBase& tensor, ScalarType compute);

  Elements elements() const { return elements_of(staged_); }
  template <class T>
  const T* data() const {
    return static_cast<const T*>(elements().data);
  }

 private:
  TensorBase staged_;
};

/// Contiguous room for a result.
class StagedOutput {
 public:
  StagedOutput(const TensorBase& result, ScalarType dtype);

  const TensorBase& tensor() const { return staged_; }
  Elements elements() const { return elements_of(staged_); }
  template <class T>
  T* data() const {
    return static_cast<T*>(elements().data);
  }
  /// Call it once the kernels that write all the elements are launched.
  void commit() const;

 private:
  TensorBase result_;
  TensorBase staged_;
};

/// `tensor` itself, whatever its strides, if it is of `dtype`, and otherwise a copy that is.
TensorBase cast_to(const TensorBase& tensor, ScalarType dtype);

/// `cast_to` for the terms of a sum or a product in `dtype`. It leaves alone what a kernel widens
/// exactly, and integers, which wrap to the same result.
TensorBase as_operand_of(const TensorBase& tensor, ScalarType dtype);

}  // namespace rush::cuda_backend
