#pragma once

#include <cstddef>

#include <rushlight/dim_vector.h>

#include "backends/cuda/copy/copy.h"
#include "backends/cuda/runtime/scratch.h"

namespace rush::cuda_backend {

inline void* advanced(void* data, int64_t elements, ScalarType dtype) {
  return static_cast<std::byte*>(data) + elements * static_cast<int64_t>(elementSize(dtype));
}

/// Elements with no gaps between them, in the order that a vendor's library needs.
class DenseArray {
 public:
  DenseArray() = default;
  /// Uninitialised working memory.
  DenseArray(ScalarType dtype, IntArrayRef sizes, IntArrayRef strides);

  /// Working memory that holds the elements of `source`.
  static DenseArray copy_of(const DeviceView& source, IntArrayRef strides);
  /// `view` itself if it has these strides and this alignment, and otherwise a copy.
  static DenseArray to_read(const DeviceView& view, IntArrayRef strides, size_t alignment = 1);
  /// The same, but uninitialised. Call `store(view)` when it is written.
  static DenseArray to_write(const DeviceView& view, IntArrayRef strides, size_t alignment = 1);

  /// Does nothing if this is `target` itself.
  void store(const DeviceView& target) const;

  void* data() const { return data_; }
  DeviceView view() const { return {data_, dtype_, sizes_, strides_}; }

 private:
  Scratch memory_;
  void* data_ = nullptr;
  ScalarType dtype_ = ScalarType::Undefined;
  DimVector sizes_;
  DimVector strides_;
};

}  // namespace rush::cuda_backend
