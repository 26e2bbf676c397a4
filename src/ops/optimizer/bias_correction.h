#pragma once

#include <cmath>
#include <cstdint>

namespace rush {

/// The total weight of `step` terms in a running average that started at zero.
inline double bias_correction(double decay, int64_t step) {
  return 1 - std::pow(decay, static_cast<double>(step));
}

}  // namespace rush
