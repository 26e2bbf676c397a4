#pragma once

// Writes to tensors that have a history, or whose views or base have one.

#include "autograd/step.h"
#include "core/tensor_spec.h"

namespace rush::autograd {

/// How a tensor reads its storage.
struct Geometry {
  ViewSpec spec;
  bool conjugated;
  bool negated;

  static Geometry of(const TensorBase& tensor) {
    return {ViewSpec::of(tensor), tensor.is_conj(), tensor.is_neg()};
  }
};

/// Takes from `tensor` the view that `view` is of `base`. `tensor` has the strides of `base`.
Tensor view_again(const Tensor& tensor, const Geometry& base, const Geometry& view);

/// Throws unless a recorded call may write to `tensor`.
void check_recordable_write(const Tensor& tensor);

/// Makes a call that wrote to `tensor` its history, and that of its base and the base's other
/// views. `edge` is from `Step::add_result`, and the step's edge `old_value` led to what was
/// written over.
void record_write(const Tensor& tensor, Edge edge, size_t old_value);

}  // namespace rush::autograd
