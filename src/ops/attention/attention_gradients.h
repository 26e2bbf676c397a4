#pragma once

#include <tuple>

#include <rushlight/tensor.h>

namespace rush::gradients {

/// Of the query, the key and the value.
using AttentionGradients = std::tuple<Tensor, Tensor, Tensor>;

/// Adds up the gradients of query heads that share a head of `key` or of `value`.
AttentionGradients summed_over_groups(const AttentionGradients& by_head, const Tensor& key,
                                      const Tensor& value);

}  // namespace rush::gradients
