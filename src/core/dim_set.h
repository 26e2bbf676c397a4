#pragma once

#include <cstdint>
#include <optional>

#include <rushlight/array_ref.h>

#include "core/shape.h"

namespace rush {

/// Some of a tensor's dimensions.
class DimSet {
 public:
  /// Wraps negative dimensions, and refuses any that is repeated or out of range.
  static DimSet exactly(IntArrayRef dims, int64_t rank) {
    DimSet set;
    for (const int64_t dim : wrap_dims(dims, rank)) set.bits_ |= uint64_t{1} << dim;
    return set;
  }
  /// As most reductions read their argument: no dimensions at all stand for every one.
  static DimSet reduced(std::optional<IntArrayRef> dims, int64_t rank) {
    return dims.has_value() && !dims->empty() ? exactly(*dims, rank) : all();
  }
  static DimSet all() {
    DimSet set;
    set.bits_ = ~uint64_t{0};
    return set;
  }

  bool contains(int64_t dim) const { return ((bits_ >> dim) & 1) != 0; }

  /// The product of these dimensions' sizes.
  double count_in(IntArrayRef sizes) const {
    double count = 1;
    for (size_t dim = 0; dim < sizes.size(); ++dim) {
      if (contains(static_cast<int64_t>(dim))) count *= static_cast<double>(sizes[dim]);
    }
    return count;
  }

 private:
  uint64_t bits_ = 0;
};

}  // namespace rush
