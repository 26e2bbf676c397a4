#pragma once

// The int8 product that carries linear layers and convolutions: blocks, threads and the epilogue.

#include <optional>

#include "backends/cpu/int8/level_kernels.h"
#include "backends/cpu/int8/strided_rows.h"
#include "core/thread_pool.h"

namespace rush::cpu::int8 {

/// Writes some rows of the left operand, with their scales and zero points. Any thread calls it.
using RowSource = FunctionRef<void(Interval rows, const LevelRows& out)>;

/// What becomes of the sums: activation(their values + bias + residual).
struct Epilogue {
  Finish<float> finish;
  StridedRows residual;    ///< Optional.
  Levels residual_levels;  ///< If it is not of floats.

  /// The contiguous result is one of these. `sums` takes only the sums of products of level - zero
  /// point, and nothing else applies to them.
  float* floats = nullptr;
  uint8_t* levels = nullptr;
  int32_t* sums = nullptr;
  Levels result_levels;
};

void multiply(int64_t rows, RowSource left, const PackedWeight& weight, const Epilogue& epilogue);

/// The source of a tensor's rows. Floats get levels that span each row. Levels keep `parameters`.
void load_rows(const StridedRows& tensor, const RowParameters& parameters, Interval rows,
               const LevelRows& out);

/// Copies levels, with their `unsigned_shift`.
void copy_unsigned(const StridedRows& tensor, Interval rows, const Rows<uint8_t>& out);

}  // namespace rush::cpu::int8
