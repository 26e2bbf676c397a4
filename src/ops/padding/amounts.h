#pragma once

// Checks on a list of amounts of padding.

#include <algorithm>

#include <rushlight/tensor_base.h>

#include "core/check.h"

namespace rush {

inline int64_t padded_dims(const TensorBase& self, IntArrayRef pad) {
  check(pad.size() % 2 == 0 && std::ssize(pad) <= 2 * self.dim(),
        "expected a pair of amounts for each of at most {} dimensions, but got {}", self.dim(),
        pad);
  return std::ssize(pad) / 2;
}

/// Whether the crops of each dimension leave each other room.
inline void check_crops(const TensorBase& self, IntArrayRef pad) {
  for (int64_t i = 0; i < padded_dims(self, pad); ++i) {
    const int64_t left = self.size(-1 - i) + std::min<int64_t>(pad[2 * i], 0);
    check(left >= 0 && left + std::min<int64_t>(pad[2 * i + 1], 0) >= 0,
          "padding {} crops more than there is of sizes {}", pad, self.sizes());
  }
}

}  // namespace rush
