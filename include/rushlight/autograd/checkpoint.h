#pragma once

// Activation checkpointing, which trades computation for memory.

#include <rushlight/autograd/backward.h>

namespace rush::autograd {

/// Returns `function(inputs)`, but keeps only `inputs` for the backward pass, which calls
/// `function` again, with the same default random numbers and autocast setting. So `function` must
/// do the same each time, and what it refers to must live until then.
variable_list checkpoint(std::function<variable_list(const variable_list&)> function,
                         const variable_list& inputs);

/// The same, for a function of one tensor to one tensor.
Tensor checkpoint(std::function<Tensor(const Tensor&)> function, const Tensor& input);

}  // namespace rush::autograd
