#pragma once

#include <cstdint>

#include <rushlight/tensor_base.h>

namespace rush::cuda_backend {

/// A packed weight as an embedding: float32, or if it has `scales`, int8 levels.
struct Table {
  const void* data;
  int64_t rows;
  /// In elements.
  int64_t pitch;
  const float* scales = nullptr;
  const int32_t* zero_points = nullptr;
};

/// `indices` are contiguous, and `out` is float32 with a dense row for each.
void look_up_rows(const Table& table, const TensorBase& indices, const TensorBase& out);

}  // namespace rush::cuda_backend
