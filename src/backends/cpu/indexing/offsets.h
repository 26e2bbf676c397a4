#pragma once

#include <optional>

#include "backends/cpu/scratch.h"
#include "backends/cpu/strided_iterator.h"
#include "ops/indexing/indexed_shape.h"

namespace rush::cpu {

/// Checks every index into a table, and turns them into offsets, so that the loops that follow
/// check nothing and a bad index is found before anything is written.
class Offsets {
 public:
  /// `indices` have equal sizes. Each is for the matching one of `dims`.
  Offsets(const TensorBase& table, IntArrayRef dims, ArrayRef<TensorBase> indices,
          IndexStyle style);

  /// An element's offset in the table is its entry of `data()` times `scale()`.
  const int64_t* data() const { return data_; }
  int64_t scale() const { return scale_; }
  /// How `data()` is laid out over the indices' sizes.
  IntArrayRef strides() const { return strides_; }

 private:
  std::optional<Scratch<int64_t>> sums_;
  const int64_t* data_ = nullptr;
  int64_t scale_ = 1;
  DimVector strides_;
};

}  // namespace rush::cpu
