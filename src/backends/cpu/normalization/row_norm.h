#pragma once

#include <cstdint>

#include <rushlight/scalar_type.h>

namespace rush::cpu {

/// A layer norm or an RMS norm of contiguous rows. All elements are `dtype`: float32 or float64.
struct RowNorm {
  ScalarType dtype;
  int64_t rows;
  int64_t width;
  double eps;
  const void* input;
  const void* weight;  ///< May be null.
  const void* bias;    ///< May be null.
  void* output;
  /// One for each row. Null for an RMS norm, which subtracts no mean.
  void* means;
  void* inverse_deviations;
};

void normalize_rows(const RowNorm& norm);

}  // namespace rush::cpu
