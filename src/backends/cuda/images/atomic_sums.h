#pragma once

#include "backends/cuda/copy/copy.h"
#include "backends/cuda/runtime/transfer.h"
#include "core/make_tensor.h"

namespace rush::cuda_backend {

/// Zeros of `dtype`, to which a kernel adds atomically what is meant for `result`, which is dense.
/// They are `result` itself if that has the dtype. A half type would round after every term.
class AtomicSums {
 public:
  AtomicSums(const TensorBase& result, ScalarType dtype)
      : result_(result),
        sums_(result.dtype() == dtype
                  ? result
                  : allocate_tensor({result.sizes(), result.strides(), dtype}, result.device())) {
    fill_bytes(sums_.data_ptr(), 0, sums_.nbytes());
  }

  const TensorBase& tensor() const { return sums_; }

  void commit() const {
    if (sums_.dtype() != result_.dtype()) copy_elements(sums_, result_);
  }

 private:
  const TensorBase& result_;
  TensorBase sums_;
};

}  // namespace rush::cuda_backend
