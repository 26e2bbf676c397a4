#pragma once

#include "backends/cuda/int8/levels.h"
#include "backends/cuda/products/epilogue.h"
#include "ops/matmul/int8_levels.h"

namespace rush::cuda_backend {

/// What a library made of levels: rows with an element for each row of the packed weight.
struct LevelSums {
  const void* data;
  /// int32 from cuBLASLt, and float32 from cuDNN.
  ScalarType dtype;
  int64_t rows;
  /// Of the input: one for each `rows_per_levels` rows.
  const SignedLevels* levels;
  int64_t rows_per_levels;
};

/// out = activation(the values that the sums stand for + bias + residual), in dense rows. An int32
/// result is the plain sums of products of level - zero point.
struct LevelEpilogue {
  void* out;
  ScalarType dtype;
  int8_levels::Levels result_levels;
  const float* bias;
  const void* residual;
  ScalarType residual_dtype;
  int8_levels::Levels residual_levels;
  Activator activator;
};

void finish_sums(const LevelSums& sums, const PackedWeight& weight, const LevelEpilogue& epilogue);

}  // namespace rush::cuda_backend
