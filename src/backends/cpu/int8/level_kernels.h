#pragma once

// The vector code that turns floats into 8-bit levels, and sums of levels back into floats. The
// rows of every matrix here are contiguous.

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstdint>

#include "backends/cpu/gemm/matrix.h"
#include "backends/cpu/gemm/tile.h"
#include "backends/cpu/int8/panels.h"

namespace rush::cpu::int8 {

inline constexpr int kRotationSize = 64;
/// Rows are converted in groups of about this many values, as each is read more than once.
inline constexpr int64_t kValuesInFirstCache = 4096;

/// The least and the greatest of some values and 0. Both are NaN if a value is not finite.
struct Range {
  float low = 0;
  float high = 0;

  bool is_finite() const { return !std::isnan(low); }
  Range joined(const Range& other) const {
    if (!is_finite() || !other.is_finite()) return {NAN, NAN};
    return {std::min(low, other.low), std::max(high, other.high)};
  }
};

/// A value is (level - zero_point) x scale. Levels are signed bytes if `min` is negative.
struct Levels {
  float scale = 1;
  int32_t zero_point = 0;
  int32_t min = 0;
  int32_t max = UINT8_MAX;
  /// What values are multiplied by. PyTorch takes it in float64.
  float inverse = 1 / scale;
};

/// The unsigned levels that span `range`, with 0 exactly on one. If the range is not finite, the
/// scale is NaN, and so is everything that is computed from them.
inline Levels levels_for(const Range& range) {
  if (!range.is_finite()) return {.scale = NAN};
  // The ends land at -0.45 or above and at 255.45 or below, so rounding needs no clamp.
  constexpr float kStep = 1 / 254.9F;
  constexpr float kSlack = 0.45F;
  Levels levels{.scale = std::max(range.high * kStep - range.low * kStep, FLT_MIN)};
  levels.zero_point = static_cast<int32_t>(std::ceil(-range.low * levels.inverse - kSlack));
  return levels;
}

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
