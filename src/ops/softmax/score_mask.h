#pragma once

#include <optional>

#include <rushlight/tensor.h>

namespace rush {

/// A view of `mask` that broadcasts to scores of these sizes. See `_masked_softmax` for the types.
Tensor aligned_score_mask(const Tensor& mask, IntArrayRef scores, std::optional<int64_t> mask_type);

}  // namespace rush
