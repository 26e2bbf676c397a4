#pragma once

#include <cstdint>

#include "core/check.h"

namespace rush {

/// The numbers are ATen's.
enum class LossReduction : int64_t { None, Mean, Sum };

inline LossReduction loss_reduction(int64_t code) {
  check(code >= 0 && code <= 2, "reduction must be 0 (none), 1 (mean) or 2 (sum), but is {}", code);
  return LossReduction{code};
}

}  // namespace rush
