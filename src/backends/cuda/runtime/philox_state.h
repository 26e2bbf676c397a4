#pragma once

#include <cstdint>
#include <optional>

namespace rush {
class Generator;
}

namespace rush::cuda_backend {

/// Where a kernel's random numbers start. Philox's key is `seed`. Half of its counter picks a
/// subsequence, such as a thread's or an element's, and the other half starts at `offset / 4`.
struct PhiloxState {
  uint64_t seed;
  /// In 32-bit numbers, and a multiple of 4, as in PyTorch.
  uint64_t offset;
};

/// Sets aside the next `count` 32-bit numbers of every subsequence of `generator`, or else of the
/// current device's default one. Throws for a CPU generator, and during a capture, since each
/// replay would draw the same numbers.
PhiloxState reserve_philox(const std::optional<Generator>& generator, uint64_t count);

}  // namespace rush::cuda_backend
