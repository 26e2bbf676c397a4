#pragma once

#include <limits>
#include <numbers>

namespace rush::formulas {

inline constexpr double kPi = std::numbers::pi;
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
/// A term smaller than this share of a sum does not change it.
inline constexpr double kNegligible = 0x1p-54;

}  // namespace rush::formulas
