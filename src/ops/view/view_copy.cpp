#include <rushlight/ops/_conj.h>
#include <rushlight/ops/_neg_view.h>
#include <rushlight/ops/view_as_complex.h>
#include <rushlight/ops/view_as_real.h>

#include "core/check.h"
#include "ops/destination.h"

namespace rush::composite {
namespace {

Tensor copied(const Tensor& view) { return view.clone(MemoryFormat::Contiguous); }

std::vector<Tensor> copied(std::vector<Tensor> views) {
  for (Tensor& view : views) view = copied(view);
  return views;
}

void copy_each(TensorList views, TensorList out) {
  check(out.size() == views.size(), "expected {} outputs, but got {}", views.size(), out.size());
  for (size_t i = 0; i < out.size(); ++i) {
    write_result(out[i], views[i], {.in_place = false, .pointwise = false});
  }
}

}  // namespace

Tensor alias_copy(const Tensor& self) { return copied(self); }
Tensor detach_copy(const Tensor& self) { return copied(self); }
Tensor view_copy(const Tensor& self, IntArrayRef size) { return copied(self).view(size); }
Tensor view_copy(const Tensor& self, ScalarType dtype) { return copied(self.view(dtype)); }
Tensor _reshape_copy(const Tensor& self, IntArrayRef size) { return view_copy(self, size); }
Tensor _reshape_alias_copy(const Tensor& self, IntArrayRef size, IntArrayRef stride) {
  return copied(self.as_strided(size, stride));
}

Tensor squeeze_copy(const Tensor& self) { return copied(self.squeeze()); }
Tensor squeeze_copy(const Tensor& self, int64_t dim) { return copied(self.squeeze(dim)); }
Tensor squeeze_copy(const Tensor& self, IntArrayRef dim) { return copied(self.squeeze(dim)); }
Tensor unsqueeze_copy(const Tensor& self, int64_t dim) { return copied(self.unsqueeze(dim)); }

Tensor permute_copy(const Tensor& self, IntArrayRef dims) { return copied(self.permute(dims)); }
Tensor t_copy(const Tensor& self) { return copied(self.t()); }
Tensor transpose_copy(const Tensor& self, int64_t dim0, int64_t dim1) {
  return copied(self.transpose(dim0, dim1));
}
Tensor expand_copy(const Tensor& self, IntArrayRef size, bool implicit) {
  return copied(self.expand(size, implicit));
}

Tensor select_copy(const Tensor& self, int64_t dim, int64_t index) {
  return copied(self.select(dim, index));
}
Tensor slice_copy(const Tensor& self, int64_t dim, std::optional<int64_t> start,
                  std::optional<int64_t> end, int64_t step) {
  return copied(self.slice(dim, start, end, step));
}
Tensor narrow_copy(const Tensor& self, int64_t dim, int64_t start, int64_t length) {
  // Unlike `narrow`, PyTorch does not call this an IndexError.
  check(dim < self.dim(), "a tensor of sizes {} has no dimension {}", self.sizes(), dim);
  return copied(self.narrow(dim, start, length));
}
Tensor diagonal_copy(const Tensor& self, int64_t offset, int64_t dim1, int64_t dim2) {
  return copied(self.diagonal(offset, dim1, dim2));
}
Tensor unfold_copy(const Tensor& self, int64_t dimension, int64_t size, int64_t step) {
  return copied(self.unfold(dimension, size, step));
}
Tensor as_strided_copy(const Tensor& self, IntArrayRef size, IntArrayRef stride,
                       std::optional<int64_t> storage_offset) {
  return copied(self.as_strided(size, stride, storage_offset));
}

Tensor view_as_real_copy(const Tensor& self) { return copied(view_as_real(self)); }
Tensor view_as_complex_copy(const Tensor& self) { return copied(view_as_complex(self)); }
Tensor _conj_copy(const Tensor& self) { return copied(_conj(self)); }
Tensor _neg_view_copy(const Tensor& self) { return copied(_neg_view(self)); }

std::vector<Tensor> split_copy(const Tensor& self, int64_t split_size, int64_t dim) {
  return copied(self.split(split_size, dim));
}
std::vector<Tensor> split_with_sizes_copy(const Tensor& self, IntArrayRef split_sizes,
                                          int64_t dim) {
  return copied(self.split_with_sizes(split_sizes, dim));
}
std::vector<Tensor> unbind_copy(const Tensor& self, int64_t dim) {
  return copied(self.unbind(dim));
}

void split_copy_outf(const Tensor& self, int64_t split_size, int64_t dim, TensorList out) {
  copy_each(self.split(split_size, dim), out);
}
void split_with_sizes_copy_outf(const Tensor& self, IntArrayRef split_sizes, int64_t dim,
                                TensorList out) {
  copy_each(self.split_with_sizes(split_sizes, dim), out);
}
void unbind_copy_outf(const Tensor& self, int64_t dim, TensorList out) {
  copy_each(self.unbind(dim), out);
}

}  // namespace rush::composite
