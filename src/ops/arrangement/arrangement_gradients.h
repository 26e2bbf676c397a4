#pragma once

#include <rushlight/tensor.h>

namespace rush::gradients {

/// The part of a `cat`'s gradient for each of `tensors`.
std::vector<Tensor> joined_parts(const Tensor& grad, TensorList tensors, int64_t dim);

std::vector<Tensor> unpadded_sequences(const Tensor& grad, TensorList sequences, bool batch_first,
                                       std::string_view padding_side);

Tensor rolled_back(const Tensor& grad, IntArrayRef shifts, IntArrayRef dims);

}  // namespace rush::gradients
