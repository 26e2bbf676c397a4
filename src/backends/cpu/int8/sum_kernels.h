#pragma once

// The micro-kernels that multiply unsigned bytes by a panel of signed ones. All give the exact
// sums.

#include <algorithm>
#include <cstdint>

#include "backends/cpu/int8/panels.h"

namespace rush::cpu::int8 {

/// No kernel's tile is higher.
inline constexpr int64_t kMaxTileRows = 32;

/// Two cache lines, which is a row of a tile of floats.
inline constexpr int64_t kPrefetchBytes = 128;

/// Evenly spaced places of `kPrefetchBytes`.
struct Places {
  const char* first = nullptr;
  int64_t count = 0;
  int64_t stride = kPrefetchBytes;

  Places take(int64_t most) {
    const Places taken{first, std::min(most, count), stride};
    first += taken.count * stride;
    count -= taken.count;
    return taken;
  }
};

/// What a micro-kernel fetches while it works, so that the wait for memory hides behind its
/// arithmetic.
struct Prefetches {
  Places current;
  /// Those that follow it. Only the last is empty.
  const Places* later = nullptr;
  /// How many places it takes at a time.
  int64_t step = 1;

  [[gnu::always_inline]] void issue() {
    for (int64_t left = step; left > 0 && current.count > 0; --left) {
      __builtin_prefetch(current.first, 0, 2);
      __builtin_prefetch(current.first + kPrefetchBytes / 2, 0, 2);
      current.first += current.stride;
      if (--current.count == 0) current = *later++;
    }
  }
};

struct SumTile {
  /// There must be readable rows up to the kernel's full height.
  const uint8_t* left = nullptr;
  int64_t left_stride = 0;
  int64_t rows = 0;
  int64_t depth = 0;  ///< Padded.
  const int8_t* quads = nullptr;
  /// Aligned rows of `kPanelColumns`, with room for the kernel's full height.
  int32_t* sums = nullptr;
  Prefetches prefetches;
};

struct SumKernel {
  void (*run)(const SumTile&) = nullptr;
  /// The most rows of a tile, and how many of them it takes in one pass over the depth.
  int64_t rows = 0;
  int64_t rows_per_pass = 0;
  /// How much of the depth lies between two calls of `Prefetches::issue` in a pass.
  int64_t depth_per_prefetch = kStretchDepth;
  /// If set, a thread calls these before its first tile and after its last.
  void (*enter)() = nullptr;
  void (*leave)() = nullptr;
};

struct SumKernels {
  /// For any weights.
  SumKernel general;
  /// Quicker, but only for weights with that headroom. They are not set where there is no such
  /// gain.
  SumKernel quad_headroom;
  SumKernel stretch_headroom;
  /// Quicker from `kLeastAmxRows` on, if set.
  SumKernel amx;
  int64_t depth_unit = kStretchDepth;

  bool headroom_pays() const { return stretch_headroom.run != nullptr; }
  /// The quickest on vectors.
  const SumKernel& for_weights_with(Headroom headroom) const {
    if (headroom == Headroom::None || !headroom_pays()) return general;
    return headroom == Headroom::Quad ? quad_headroom : stretch_headroom;
  }
};

/// Below this, the weights come no faster than VNNI takes them.
inline constexpr int64_t kLeastAmxRows = 4;

const SumKernels& sum_kernels();

/// In plain C++, for CPUs that have no kernel of their own.
SumKernel portable_sum_kernel();

}  // namespace rush::cpu::int8
