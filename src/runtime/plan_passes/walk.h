#pragma once

// Steps that see one buffer through views of different sizes can still share a loop, if they visit
// its elements in the same order. These two types tell.

#include <algorithm>

#include <rushlight/tensor_base.h>

namespace rush {

/// The elements of a storage that a loop meets, in its order, as the fewest nested loops.
class Walk {
 public:
  /// For a loop over `sizes`, in `order` from the outermost. `strides` has one for each size.
  Walk(const TensorBase& tensor, IntArrayRef sizes, IntArrayRef strides, IntArrayRef order);

  /// The same, but it stays on each element for `count` steps.
  Walk repeating(int64_t count) const;

  /// The innermost first.
  IntArrayRef sizes() const { return sizes_; }
  /// How far it moves between step 0 and step `steps`, which one of its loops must take in a
  /// stride.
  int64_t stride_after(int64_t steps) const;
  /// Whether neighbours in memory are met by an outer loop.
  bool is_transposed() const;

  /// The view of its storage that has these `sizes`, outermost first, or 1 where it stands still.
  /// They must split its own.
  TensorBase view(IntArrayRef sizes) const;

  bool shares_storage_with(const Walk& other) const { return tensor_->is_alias_of(*other.tensor_); }
  bool operator==(const Walk& other) const;

 private:
  explicit Walk(const TensorBase& tensor) : tensor_(&tensor) {}
  void add_outer(int64_t size, int64_t stride);

  const TensorBase* tensor_;
  DimVector sizes_;
  DimVector strides_;
};

/// The nested loops that several walks of one length have in common.
class CommonLoops {
 public:
  explicit CommonLoops(int64_t steps) : ends_{steps} {}

  /// Each splits the loops further, or returns false and leaves them of no use.
  bool add(const Walk& walk);
  bool add(const CommonLoops& other);
  bool split_after(int64_t steps);

  int64_t steps() const { return ends_.back(); }
  /// The steps of the innermost `depth` loops.
  int64_t inner_steps(size_t depth) const { return ends_[std::min(depth, ends_.size()) - 1]; }
  /// The outermost first, and at least two.
  DimVector sizes() const;

 private:
  // After how many steps each loop starts again. Each divides the next.
  DimVector ends_;
};

}  // namespace rush
