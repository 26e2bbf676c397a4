#pragma once

// How the int8 operators pick levels, on any device.

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstdint>

#include <rushlight/array_ref.h>

#include "core/host_device.h"

namespace rush::int8_levels {

/// A rotation is Hadamard's transform of each whole block of this many inputs.
inline constexpr int kRotationSize = 64;

/// The least and the greatest of some values and 0. Both are NaN if a value is not finite.
struct Range {
  float low = 0;
  float high = 0;

  RUSH_HOST_DEVICE bool is_finite() const { return !std::isnan(low); }
  RUSH_HOST_DEVICE Range joined(const Range& other) const {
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
RUSH_HOST_DEVICE inline Levels levels_for(const Range& range) {
  if (!range.is_finite()) return {.scale = NAN};
  // The ends land at -0.45 or above and at 255.45 or below, so rounding needs no clamp.
  constexpr float kStep = 1 / 254.9F;
  constexpr float kSlack = 0.45F;
  Levels levels{.scale = std::max(range.high * kStep - range.low * kStep, FLT_MIN)};
  levels.zero_point = static_cast<int32_t>(std::ceil(-range.low * levels.inverse - kSlack));
  return levels;
}

/// From a scale, a zero point and, for a result, the least and the greatest level.
inline Levels levels_of(ArrayRef<double> numbers) {
  Levels levels{.scale = static_cast<float>(numbers[0]),
                .zero_point = static_cast<int32_t>(numbers[1]),
                .inverse = static_cast<float>(1 / numbers[0])};
  if (numbers.size() == 4) {
    levels.min = static_cast<int32_t>(numbers[2]);
    levels.max = static_cast<int32_t>(numbers[3]);
  }
  return levels;
}

}  // namespace rush::int8_levels
