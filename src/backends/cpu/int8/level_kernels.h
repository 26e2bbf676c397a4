#pragma once

// The vector code that turns floats into 8-bit levels, and sums of levels back into floats. The
// rows of every matrix here are contiguous.

#include <cstdint>

#include "backends/cpu/gemm/matrix.h"
#include "backends/cpu/gemm/tile.h"
#include "backends/cpu/int8/panels.h"
#include "ops/matmul/int8_levels.h"

namespace rush::cpu::int8 {

using int8_levels::kRotationSize;
using int8_levels::Levels;
using int8_levels::levels_for;
using int8_levels::Range;

/// Rows are converted in groups of about this many values, as each is read more than once.
inline constexpr int64_t kValuesInFirstCache = 4096;

/// Rows of unsigned levels, each with its own scale and zero point.
struct LevelRows {
  uint8_t* levels = nullptr;
  int64_t stride = 0;
  float* scales = nullptr;
  float* zero_points = nullptr;

  LevelRows from(int64_t row) const {
    return {levels + row * stride, stride, scales + row, zero_points + row};
  }
};

/// out = activation(the values that the sums stand for + bias + addend).
struct FinishTile {
  const int32_t* sums = nullptr;  ///< In rows of `kPanelColumns`.
  LevelRows left;
  const PanelHeader* panel = nullptr;
  Finish<float> finish;      ///< Its bias starts at the panel. Its scales are not used.
  Rows<const float> addend;  ///< Optional, and evenly spaced.
  Matrix<float> out;
};

struct LevelKernels {
  Range (*range)(const Matrix<const float>& values);
  /// The most that the positive or the negative weights of a lane add up to: see `kHeadroomSum`.
  float (*largest_lane_sum)(const float* weights, int64_t count, int lane_quads);
  /// Writes a dense matrix, which may be `values`. Each whole block of `kRotationSize` columns goes
  /// through Hadamard's transform, which spreads an outlier over all of them. A product of two
  /// rotated rows is that of the plain ones over `kRotationSize`, and so is a row rotated twice.
  void (*rotate)(const Matrix<const float>& values, float* out);
  /// Rounds as PyTorch does, with ties to even. The rows of `out` are evenly spaced.
  void (*quantize)(const Matrix<const float>& values, const Levels& levels,
                   const Rows<uint8_t>& out);
  /// Gives each row the levels that span it.
  void (*quantize_rows)(const Matrix<const float>& values, const LevelRows& out);
  void (*dequantize)(const Matrix<const uint8_t>& stored, const Levels& levels,
                     const Rows<float>& out);
  void (*finish)(const FinishTile& tile);
};

const LevelKernels& level_kernels();

}  // namespace rush::cpu::int8
