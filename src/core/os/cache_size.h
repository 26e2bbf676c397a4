#pragma once

#include <cstdint>

namespace rush::os {

/// The size of a core's second-level cache, or a cautious guess where the system does not tell.
int64_t l2_cache_bytes();

}  // namespace rush::os
