#pragma once

// Philox 4x32-10, the counter-based generator of Salmon and others.

#include <cuda_runtime.h>

#include <cmath>
#include <cstdint>

#include "backends/cuda/device/pack.h"
#include "backends/cuda/runtime/philox_state.h"

namespace rush::cuda_backend {

using RandomWords = Pack<uint32_t, 4>;

/// One subsequence. A kernel may take as many words from it as it reserved.
class Philox {
 public:
  __host__ __device__ Philox(PhiloxState state, uint64_t subsequence)
      : key_(state.seed), position_(state.offset / 4), subsequence_(subsequence) {}

  __host__ __device__ RandomWords next() {
    RandomWords words{{low(position_), high(position_), low(subsequence_), high(subsequence_)}};
    ++position_;
    uint32_t keys[2] = {low(key_), high(key_)};
#pragma unroll
    for (int round = 0; round < 10; ++round) {
      const uint64_t first = uint64_t{0xD2511F53} * words[0];
      const uint64_t second = uint64_t{0xCD9E8D57} * words[2];
      words = {{high(second) ^ words[1] ^ keys[0], low(second), high(first) ^ words[3] ^ keys[1],
                low(first)}};
      keys[0] += 0x9E3779B9;
      keys[1] += 0xBB67AE85;
    }
    return words;
  }

 private:
  static constexpr uint32_t low(uint64_t bits) { return static_cast<uint32_t>(bits); }
  static constexpr uint32_t high(uint64_t bits) { return static_cast<uint32_t>(bits >> 32); }

  uint64_t key_;
  uint64_t position_;
  uint64_t subsequence_;
};

/// Uniform between 0 and 1, and never either of them.
__device__ inline float unit_float(uint32_t word) {
  return fminf(static_cast<float>(word) * 0x1p-32F + 0x1p-33F, 1 - 0x1p-24F);
}

__device__ inline double unit_double(uint32_t low, uint32_t high) {
  const uint64_t bits = low ^ (uint64_t{high} << 21);
  return fmin(static_cast<double>(bits) * 0x1p-53 + 0x1p-54, 1 - 0x1p-53);
}

/// Numbers one by one, for a sampler that cannot tell how many it needs. Each takes four words.
class Draws {
 public:
  __device__ Draws(PhiloxState state, uint64_t subsequence) : philox_(state, subsequence) {}

  __device__ uint32_t bits32() { return philox_.next()[0]; }

  __device__ uint64_t bits64() {
    const RandomWords words = philox_.next();
    return uint64_t{words[0]} << 32 | words[1];
  }

  __device__ double fraction() {
    const RandomWords words = philox_.next();
    return unit_double(words[0], words[1]);
  }

  /// The Box-Muller transform.
  __device__ double normal() {
    const RandomWords words = philox_.next();
    return ::sqrt(-2 * ::log(unit_double(words[0], words[1]))) *
           ::sinpi(2 * unit_double(words[2], words[3]));
  }

 private:
  Philox philox_;
};

}  // namespace rush::cuda_backend
