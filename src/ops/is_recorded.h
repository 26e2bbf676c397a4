#pragma once

#include <rushlight/autograd/grad_mode.h>
#include <rushlight/tensor_base.h>

namespace rush {

/// Whether autograd records the operators that take `tensor`.
inline bool is_recorded(const TensorBase& tensor) {
  return tensor.requires_grad() && GradMode::is_enabled();
}

}  // namespace rush
