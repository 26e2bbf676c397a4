#pragma once

#include <bit>
#include <cstdint>

namespace rush::cuda_backend {

/// How many pieces of `size` hold `count` things.
constexpr int64_t pieces_for(int64_t count, int64_t size) { return (count + size - 1) / size; }

/// The least power of two that is `count` or more, but no more than `limit`, a power of two.
inline int power_of_two_for(int64_t count, int limit) {
  return count >= limit ? limit : static_cast<int>(std::bit_ceil(static_cast<unsigned>(count)));
}

/// A count of blocks for a `dim3`. One that does not fit becomes one that `launch` refuses.
inline unsigned block_count(int64_t blocks) {
  return blocks > INT32_MAX ? UINT32_MAX : static_cast<unsigned>(blocks);
}

}  // namespace rush::cuda_backend
