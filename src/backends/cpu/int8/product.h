#pragma once

// The int8 product that carries linear layers and convolutions: blocks, threads and the epilogue.

#include "backends/cpu/int8/level_kernels.h"
#include "backends/cpu/int8/strided_rows.h"
#include "core/thread_pool.h"

namespace rush::cpu::int8 {

/// The left operand.
struct RowSource {
  int64_t rows;
  /// Writes some of the rows, with their scales and zero points. Any thread calls it.
  FunctionRef<void(Interval rows, const LevelRows& out)> load;
  /// If they come from these, those are fetched ahead.
  const float* dense_floats = nullptr;
};

/// What becomes of the sums: activation(their values + bias + residual).
struct Epilogue {
  Finish<float> finish;
  StridedRows residual;    ///< Optional.
  Levels residual_levels;  ///< If it is not of floats.

  /// The result is one of these, and may be the residual. `sums` takes only the sums of products of
  /// level - zero point, and nothing else applies to them.
  float* floats = nullptr;
  uint8_t* levels = nullptr;
  int32_t* sums = nullptr;
  int64_t row_stride = 0;
  Levels result_levels;
};

void multiply(const RowSource& left, const PackedWeight& weight, const Epilogue& epilogue);

/// Floats get levels that span each row. Levels have `parameters`, and need a weight that is not
/// rotated.
void multiply(const StridedRows& left, const RowParameters& parameters, const PackedWeight& weight,
              const Epilogue& epilogue);

/// Copies levels, with their `unsigned_shift`.
void copy_unsigned(const StridedRows& tensor, Interval rows, const Rows<uint8_t>& out);

}  // namespace rush::cpu::int8
