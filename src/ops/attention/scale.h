#pragma once

#include <cmath>
#include <optional>

#include <rushlight/tensor_base.h>

namespace rush {

/// What attention multiplies its dot products by.
inline double attention_scale(const TensorBase& query, std::optional<double> scale) {
  // Dot products of no elements are 0, and must stay so.
  if (query.size(-1) == 0) return 1;
  return scale ? *scale : 1 / std::sqrt(static_cast<double>(query.size(-1)));
}

/// Whether the kernels that never store the scores take this query.
inline bool is_tiled_attention(const TensorBase& query) {
  return query.dtype() != kDouble && query.size(-1) > 0;
}

}  // namespace rush
