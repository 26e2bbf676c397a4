#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cuda/copy/copy.h"
#include "backends/cuda/device/offset_map.h"
#include "backends/cuda/device/pack.h"

namespace rush::cuda_backend {

/// Copies and fills whose targets do not overlap each other or a source. They share launches, which
/// for small tensors cost more than the work.
class MoveBatch {
 public:
  /// Its moves fit a kernel's 4 KB of parameters.
  static constexpr int kMostMoves = 16;

  struct Move {
    std::byte* target;
    /// Null for a fill.
    const std::byte* source;
    /// For a fill, the element as often as it fits.
    Pack<uint64_t> pattern;
    OffsetMap<2, int32_t> map;
    int32_t words;
    int32_t word_bytes;
  };

  struct Moves {
    /// Each move takes the blocks from the end of the one before.
    int32_t end_blocks[kMostMoves];
    Move of[kMostMoves];
  };

  /// The two have equal sizes, and any dtypes and strides, negative ones too.
  void copy(const DeviceView& source, const DeviceView& target);
  /// `element` holds one value of the target's dtype.
  void fill(const DeviceView& target, const void* element);
  /// Launches what has not been launched yet.
  void finish();

 private:
  void add(const StridedLayout& layout, const Move& move);

  Moves moves_{};
  int count_ = 0;
};

}  // namespace rush::cuda_backend
