#pragma once

#include <algorithm>
#include <vector>

namespace rush::cli {

/// Interpolates between neighbours, so that 0.5 gives the usual median.
inline double quantile(const std::vector<double>& sorted, double fraction) {
  const double position = fraction * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<size_t>(position);
  const size_t above = std::min(below + 1, sorted.size() - 1);
  return sorted[below] + (position - static_cast<double>(below)) * (sorted[above] - sorted[below]);
}

}  // namespace rush::cli
