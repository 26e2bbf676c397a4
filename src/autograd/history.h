#pragma once

// How a tensor is tied to the recorded graph.

#include "autograd/hooks.h"
#include "autograd/step.h"

namespace rush::autograd {

struct TensorState {
  explicit TensorState(detail::TensorImpl* owner) : grad(owner) {}
  TensorState(const TensorState&) = delete;
  TensorState& operator=(const TensorState&) = delete;
  ~TensorState() { release(history.function); }

  /// Invalid for a leaf.
  Edge history;
  /// The storage's version when `history` was set. A view's is out of date after a later write.
  int64_t history_version = 0;
  /// A view whose history a `Function` gave it, which cannot be made anew from its base.
  bool is_custom_view = false;
  bool retains_grad = false;

  GradientSlot grad;
  /// Unset follows the tensor's dtype, and none takes any.
  std::optional<std::optional<ScalarType>> grad_dtype;
  /// A leaf's step. It holds the leaf, and the graphs that use the leaf hold it.
  std::weak_ptr<Step> accumulator;
  Hooks leaf_hooks;
  Hooks after_accumulation;
  /// All that were ever registered, by their numbers.
  std::vector<std::shared_ptr<Hook>> hooks;
  /// For `accumulator`, `hooks`, and the `grad` of a tensor that is no leaf.
  std::mutex mutex;
};

/// Makes it if there is none.
TensorState& state_of(const TensorBase& tensor);

inline bool is_differentiable(ScalarType dtype) {
  return isFloatingType(dtype) || isComplexType(dtype);
}

/// The step that made `tensor`, brought up to date if it is a view. Invalid for a leaf.
Edge history_of(const Tensor& tensor);
/// Where the gradient of `tensor` goes. Invalid if it is undefined or needs none.
Edge gradient_edge(const Tensor& tensor);

/// Makes `tensor` a result of the step of `edge`.
void set_history(const TensorBase& tensor, Edge edge);
/// Makes `tensor` a leaf that needs no gradient.
void clear_history(const TensorBase& tensor);

/// Sets the bit that sends the tensor's calls to autograd.
void set_requires_grad_bit(const TensorBase& tensor, bool on);

}  // namespace rush::autograd
