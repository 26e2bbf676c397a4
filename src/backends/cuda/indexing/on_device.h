#pragma once

#include <rushlight/tensor_base.h>

#include "backends/cuda/arrangement/move_batch.h"
#include "backends/cuda/runtime/stream.h"
#include "core/make_tensor.h"

namespace rush::cuda_backend {

/// `tensor` itself, or for a 0-d CPU tensor a copy on the current device. It does not wait.
inline TensorBase on_device(const TensorBase& tensor) {
  if (!tensor.is_cpu()) return tensor;
  TensorBase copy = allocate_tensor({{}, {}, tensor.dtype()}, Device(kCUDA, current_device()));
  MoveBatch batch;
  batch.fill(copy, tensor.data_ptr());
  batch.finish();
  return copy;
}

}  // namespace rush::cuda_backend
