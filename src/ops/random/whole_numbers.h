#pragma once

#include <cstdint>
#include <optional>

#include <rushlight/scalar_type.h>

namespace rush {

/// From `first` to `last`, both included.
struct WholeNumbers {
  /// Those that `dtype` holds without a gap, as far as int64 reaches.
  static WholeNumbers exact_in(ScalarType dtype);
  /// What `random_` draws from, for a tensor of `dtype`. Throws if that cannot hold them.
  static WholeNumbers to_draw(ScalarType dtype, int64_t from, std::optional<int64_t> to);

  /// 0 stands for 2^64.
  uint64_t count() const { return static_cast<uint64_t>(last) - static_cast<uint64_t>(first) + 1; }

  int64_t first;
  int64_t last;
};

}  // namespace rush
