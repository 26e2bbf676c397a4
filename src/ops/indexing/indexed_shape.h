#pragma once

// How the indexing kernels of every back end step through a table and its indices.

#include <algorithm>

#include <rushlight/tensor_base.h>

namespace rush {

/// Which indices are in range, and what PyTorch calls one that is not.
enum class IndexStyle {
  /// From 0, or an `Error`.
  Gather,
  /// From 0, or an `IndexError`.
  Select,
  /// A negative one counts from the end. Others are an `IndexError`.
  Python,
};

inline constexpr const char* kIndexOutOfRange =
    "index {} is out of range for dimension {} of size {}";

/// The indices' sizes, with 1 where all of them are expanded.
inline DimVector distinct_sizes(ArrayRef<TensorBase> indices) {
  DimVector sizes(indices[0].sizes());
  for (int64_t dim = 0; dim < std::ssize(sizes); ++dim) {
    const auto repeats = [&](const TensorBase& index) { return index.stride(dim) == 0; };
    if (sizes[dim] > 1 && std::all_of(indices.begin(), indices.end(), repeats)) sizes[dim] = 1;
  }
  return sizes;
}

/// A 0-d tensor counts as one of sizes [1], so a partner may have a stride more or less.
inline DimVector strides_over(const TensorBase& index, const TensorBase& tensor) {
  DimVector strides(tensor.strides());
  strides.resize(index.dim());
  return strides;
}

/// The elements that indices pick from a table, as an array of `sizes`. Each lies in the table at
/// the sum of two parts: one by `table_strides`, which are 0 where an index takes over, and one
/// looked up in a list of offsets by `offset_strides`.
struct IndexedShape {
  DimVector sizes;
  DimVector table_strides;
  DimVector offset_strides;

  /// As for `gather`. The offsets have `list_strides` over the index's sizes.
  static IndexedShape along_dim(const TensorBase& table, int64_t dim, const TensorBase& index,
                                IntArrayRef list_strides) {
    IndexedShape shape{index.sizes(), strides_over(index, table), list_strides};
    if (index.dim() > 0) shape.table_strides[dim] = 0;
    return shape;
  }

  /// As for `_index`.
  static IndexedShape in_place_of(const TensorBase& table, IntArrayRef dims,
                                  IntArrayRef index_sizes, int64_t position,
                                  IntArrayRef list_strides) {
    IndexedShape shape;
    for (int64_t dim = 0; dim < table.dim(); ++dim) {
      if (dim == position) {
        shape.sizes.append(index_sizes);
        shape.table_strides.resize(shape.sizes.size(), 0);
        shape.offset_strides.append(list_strides);
      }
      if (std::count(dims.begin(), dims.end(), dim) != 0) continue;
      shape.sizes.push_back(table.size(dim));
      shape.table_strides.push_back(table.stride(dim));
      shape.offset_strides.push_back(0);
    }
    return shape;
  }
};

}  // namespace rush
