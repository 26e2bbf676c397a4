#pragma once

#include <rushlight/tensor_base.h>

#include "backends/vulkan/runtime/allocation.h"

namespace rush::vulkan_backend {

/// Elements on the current device, as a shader's operand sees them. Its strides may be negative.
/// The default one is absent, as an undefined tensor is. Dimensions may count from the end.
struct View {
  View() = default;
  View(const TensorBase& tensor);

  /// New, uninitialised memory. Commands run in order, so it may go once they are given.
  static View temporary(IntArrayRef sizes, ScalarType dtype);
  /// With a copy of `values`.
  static View uploaded(const void* values, IntArrayRef sizes, ScalarType dtype);
  /// It has no memory: each element is its own offset.
  static View positions(IntArrayRef sizes, IntArrayRef strides);
  static View positions(int64_t count) { return positions(count, 1); }

  bool is_absent() const { return dtype == ScalarType::Undefined; }
  bool is_positions() const { return !is_absent() && !owner.defined(); }
  int64_t rank() const { return std::ssize(sizes); }
  int64_t size(int64_t dim) const { return sizes[wrapped(dim)]; }
  int64_t stride(int64_t dim) const { return strides[wrapped(dim)]; }
  int64_t numel() const;
  int64_t element_bytes() const { return static_cast<int64_t>(elementSize(dtype)); }
  bool is_contiguous() const;
  bool is_complex() const { return isComplexType(dtype); }
  StorageLayout layout() const;

  // Each of these leaves an absent view absent.
  View with(IntArrayRef new_sizes, IntArrayRef new_strides) const;
  View as(ScalarType same_size) const;
  /// A real view is its own real part, and its imaginary part is absent.
  View real() const;
  View imag() const;
  View narrowed(int64_t dim, int64_t first, int64_t count) const;
  /// Every `step`th element from `first` on.
  View stepped(int64_t dim, int64_t first, int64_t step) const;
  View reversed(int64_t dim) const;
  View selected(int64_t dim, int64_t index) const;
  /// With a new dimension of `count` repeats at `dim`, which counts in the result.
  View inserted(int64_t dim, int64_t count = 1) const;
  View moved(int64_t from, int64_t to) const;
  /// With `dim` last. A 0-d view becomes a line of one element.
  View lines_along(int64_t dim) const;
  View expanded(IntArrayRef new_sizes) const;
  /// `dim` becomes `outer` parts, and the elements of each.
  View split(int64_t dim, int64_t outer) const;
  /// With the dimensions from `first` up to `end` as one, if its strides allow that.
  std::optional<View> merged(int64_t first, int64_t end) const;

  /// It keeps the memory alive.
  TensorBase owner;
  Address address = 0;
  ScalarType dtype = ScalarType::Undefined;
  DimVector sizes;
  DimVector strides;

 private:
  int64_t wrapped(int64_t dim) const { return dim < 0 ? dim + rank() : dim; }
};

/// Calls `take` with the real parts of the views, and then with the imaginary ones if they have
/// any.
template <class... Views>
void for_each_part(const auto& take, const View& first, const Views&... others) {
  take(first.real(), others.real()...);
  if (first.is_complex()) take(first.imag(), others.imag()...);
}

}  // namespace rush::vulkan_backend
