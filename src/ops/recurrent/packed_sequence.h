#pragma once

#include <vector>

#include <rushlight/tensor.h>

namespace rush {

/// The number of rows at each step of a packed sequence. Throws unless they describe `data`.
std::vector<int64_t> rows_per_step(const Tensor& data, const Tensor& batch_sizes);

}  // namespace rush
