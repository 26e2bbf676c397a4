#pragma once

// Arithmetic on sizes, strides and dimension numbers.

#include <cstdint>

#include <rushlight/dim_vector.h>
#include <rushlight/tensor_options.h>

namespace rush {

/// As in PyTorch. It lets a set of dimensions fit one word.
inline constexpr int64_t kMaxRank = 64;

[[noreturn]] void fail_dim_out_of_range(int64_t dim, int64_t rank);

/// Turns a negative dimension into a positive one. A 0-d tensor takes 0 and -1.
inline int64_t wrap_dim(int64_t dim, int64_t rank) {
  const int64_t extent = rank > 0 ? rank : 1;
  if (dim < -extent || dim >= extent) fail_dim_out_of_range(dim, rank);
  return dim < 0 ? dim + extent : dim;
}

/// Wraps each of `dims`, and refuses one that is given twice.
DimVector wrap_dims(IntArrayRef dims, int64_t rank);

/// The product of `sizes`. Throws if one is negative or the product overflows.
int64_t checked_numel(IntArrayRef sizes);

/// The sizes that both `a` and `b` broadcast to.
DimVector broadcast_sizes(IntArrayRef a, IntArrayRef b);
bool broadcasts_to(IntArrayRef sizes, IntArrayRef target);

/// The dimensions of `format`, outermost first. Throws if it does not suit `rank`.
DimVector dim_order_of(MemoryFormat format, int64_t rank);
/// The dimensions from the largest stride to the smallest. A stride of 0 says nothing about the
/// order, so such a dimension keeps its place.
DimVector dim_order_of(IntArrayRef sizes, IntArrayRef strides);

/// Strides with no gaps, for dimensions laid out in `dim_order`, outermost first.
DimVector dense_strides(IntArrayRef sizes, IntArrayRef dim_order);
DimVector dense_strides(IntArrayRef sizes, MemoryFormat format);
DimVector contiguous_strides(IntArrayRef sizes);

/// Whether `strides` are `dense_strides`, apart from dimensions of size 1.
bool is_dense_in_order(IntArrayRef sizes, IntArrayRef strides, IntArrayRef dim_order);

/// How many elements lie from the first to the last, both included: 0 for an empty tensor. Throws
/// if a size or stride is negative or the result overflows.
int64_t span_of(IntArrayRef sizes, IntArrayRef strides);

}  // namespace rush
