#pragma once

#include <cstdint>

namespace rush {

/// How `_pack_narrow_weight` holds a weight. The grouped formats are integers of that many bits,
/// with a step and a zero point for each group.
enum class WeightFormat : int64_t { Float16, BFloat16, Grouped8, Grouped6, Grouped4 };

/// How many consecutive input features make a group.
inline constexpr int64_t kWeightGroup = 32;

}  // namespace rush
