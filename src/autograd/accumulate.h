#pragma once

// Where gradients are added up: on the way to a step, and in a leaf's `grad`.

#include "autograd/step.h"

namespace rush::autograd {

/// The step that adds a gradient to `leaf.grad()`. All live graphs share one.
std::shared_ptr<Step> accumulator_of(const Tensor& leaf);

/// What a gradient of `tensor` must look like, with a leaf's `grad_dtype`.
GradientSpec gradient_spec_of(const Tensor& tensor);

/// Whether the backward pass may write over `gradient`: nothing else can see its memory.
bool is_expendable(const Tensor& gradient);

/// `total` may be undefined.
void add_gradient(Tensor& total, Tensor gradient);

}  // namespace rush::autograd
