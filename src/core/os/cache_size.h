#pragma once

#include <algorithm>
#include <cstdint>

namespace rush::os {

/// The size of a core's second-level cache, or a cautious guess where the system does not tell.
int64_t l2_cache_bytes();

/// A cache above 2 MB is shared by a cluster of cores, or invented by a hypervisor.
constexpr int64_t believable_l2_bytes(int64_t reported) {
  return reported > 0 ? std::clamp<int64_t>(reported, 256 << 10, 2 << 20) : 512 << 10;
}

}  // namespace rush::os
