#pragma once

#include <rushlight/tensor.h>

namespace rush::autograd {

using Variable = Tensor;
using variable_list = std::vector<Tensor>;
using tensor_list = std::vector<Tensor>;

/// Adds the gradients of `tensors` to the `grad()` of the leaves that they came from, or only of
/// `inputs`. A gradient may be left out or undefined where its tensor is a single real number.
/// Saved tensors are freed unless `retain_graph`, whose default is `create_graph`. With that, the
/// backward pass is recorded, so it can be differentiated in turn.
void backward(const variable_list& tensors, const variable_list& grad_tensors = {},
              std::optional<bool> retain_graph = std::nullopt, bool create_graph = false,
              const variable_list& inputs = {});

/// Returns the gradient for each of `inputs`, and changes no `grad()`. An input that `outputs` do
/// not depend on is an error, or with `allow_unused` has an undefined gradient.
variable_list grad(const variable_list& outputs, const variable_list& inputs,
                   const variable_list& grad_outputs = {},
                   std::optional<bool> retain_graph = std::nullopt, bool create_graph = false,
                   bool allow_unused = false);

/// Calls `hook` with `leaf` each time that a backward pass has updated its `grad()`. Returns the
/// number for `Tensor::remove_hook`.
unsigned register_post_accumulate_grad_hook(const Tensor& leaf,
                                            std::function<void(const Tensor&)> hook);

}  // namespace rush::autograd
