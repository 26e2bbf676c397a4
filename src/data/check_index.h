#pragma once

#include <cstddef>
#include <cstdint>

#include "core/check.h"

namespace rush::data {

/// Returns `index`, which a tensor would take for a negative one if it were huge.
inline int64_t checked_index(size_t index, size_t size) {
  check<IndexError>(index < size, "example {} was asked for, but the dataset has {}", index, size);
  return static_cast<int64_t>(index);
}

}  // namespace rush::data
