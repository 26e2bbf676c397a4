#pragma once

#include <initializer_list>

#include <rushlight/tensor_base.h>

namespace rush {

/// For an `out=` form that PyTorch refuses when `target` shares memory with an input or itself.
void check_distinct(const TensorBase& target, std::initializer_list<ArrayRef<TensorBase>> inputs);

}  // namespace rush
