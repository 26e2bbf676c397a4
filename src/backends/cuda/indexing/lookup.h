#pragma once

#include <cstdint>

#include <rushlight/tensor_base.h>

#include "backends/cuda/runtime/faults.h"
#include "backends/cuda/runtime/scratch.h"
#include "ops/indexing/indexed_shape.h"

namespace rush::cuda_backend {

/// Indices into one dimension of a table, as a kernel takes them.
struct IndexList {
  const void* data;
  bool is_int64;
  int64_t dim;
  int64_t lowest;
  int64_t size;
  /// In bytes.
  int64_t stride;
  /// It has no record if the indices were checked before.
  FaultSink outside;
};

/// What several indices pick in a table, as one list. A single index is checked by the kernel that
/// uses it. Several are checked here, and summed to offsets, of which a bad one is negative.
class Lookup {
 public:
  /// `indices` have equal sizes. Each is for the matching one of `dims`.
  Lookup(const TensorBase& table, IntArrayRef dims, ArrayRef<TensorBase> indices, IndexStyle style);

  const IndexList& list() const { return list_; }
  /// How the list is laid out over the indices' sizes.
  IntArrayRef strides() const { return strides_; }
  /// The widest word that every element which can be picked is aligned to.
  int alignment() const { return alignment_; }

 private:
  Scratch offsets_;
  IndexList list_;
  DimVector strides_;
  int alignment_;
};

/// Copies the elements that `lookup` picks in `table` to `out`, which is dense. A bad index gives
/// 0.
void read_indexed(const TensorBase& table, const Lookup& lookup, const IndexedShape& shape,
                  const TensorBase& out);

enum class Combination : uint8_t { Assign, Sum, Product, Maximum, Minimum };

/// Combines `values`, which have `value_strides` over the shape, into the elements that `lookup`
/// picks. The value of a bad index is dropped.
void write_indexed(const TensorBase& table, const Lookup& lookup, const IndexedShape& shape,
                   const TensorBase& values, IntArrayRef value_strides, Combination combination);

}  // namespace rush::cuda_backend
