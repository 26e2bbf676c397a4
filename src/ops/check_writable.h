#pragma once

#include "core/check.h"
#include "core/overlap.h"

namespace rush {

inline void check_writable(const TensorBase& target) {
  check(!overlaps_itself(target),
        "several elements of the tensor to write are one memory location. Clone it first.");
}

}  // namespace rush
