// Copies with one view overwritten, which stand for writes to views in a graph without mutation.

#include <algorithm>

#include "ops/indexing/operands.h"

namespace rush::composite {
namespace {

void overwrite(const Tensor& view, const Tensor& src) {
  check(view.sizes() == src.sizes(), "expected a source of sizes {}, but got {}", view.sizes(),
        src.sizes());
  view.copy_(src);
}

// As in PyTorch, the copy keeps even the gaps of `self`.
Tensor clone_with_strides(const Tensor& self) {
  if (overlaps_itself(self)) return self.clone();
  return self.new_empty_strided(self.sizes(), self.strides()).copy_(self);
}

int64_t end_in_storage(const Tensor& view) {
  return view.storage_offset() + span_of(view.sizes(), view.strides());
}

}  // namespace

Tensor slice_scatter(const Tensor& self, const Tensor& src, int64_t dim,
                     std::optional<int64_t> start, std::optional<int64_t> end, int64_t step) {
  Tensor result = clone_with_strides(self);
  overwrite(result.slice(dim, start, end, step), src);
  return result;
}

Tensor select_scatter(const Tensor& self, const Tensor& src, int64_t dim, int64_t index) {
  Tensor result = clone_with_strides(self);
  overwrite(result.select(dim, index), src);
  return result;
}

Tensor diagonal_scatter(const Tensor& self, const Tensor& src, int64_t offset, int64_t dim1,
                        int64_t dim2) {
  Tensor result = clone_with_strides(self);
  overwrite(result.diagonal(offset, dim1, dim2), src);
  return result;
}

// The offset counts from the start of the storage, so the copy keeps its place in one.
Tensor as_strided_scatter(const Tensor& self, const Tensor& src, IntArrayRef size,
                          IntArrayRef stride, std::optional<int64_t> storage_offset) {
  const Tensor base = overlaps_itself(self) ? self.clone() : self;
  const Tensor view = base.as_strided(size, stride, storage_offset);
  const Tensor storage = self.new_empty({std::max(end_in_storage(base), end_in_storage(view))});
  Tensor result = storage.as_strided(base.sizes(), base.strides(), base.storage_offset());
  overwrite(result.copy_(base).as_strided(size, stride, storage_offset), src);
  return result;
}

}  // namespace rush::composite
