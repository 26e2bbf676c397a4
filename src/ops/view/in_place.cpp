// Operators that give a tensor other sizes and strides, through all its handles.

#include <rushlight/tensor.h>

#include "core/make_tensor.h"

namespace rush::composite {
namespace {

void become(const Tensor& self, const Tensor& view) { set_view(self, ViewSpec::of(view)); }

}  // namespace

// No tensor has a history to be detached from.
void detach_(const Tensor& /*self*/) {}

void squeeze_(const Tensor& self) { become(self, self.squeeze()); }
void squeeze_(const Tensor& self, int64_t dim) { become(self, self.squeeze(dim)); }
void squeeze_(const Tensor& self, IntArrayRef dim) { become(self, self.squeeze(dim)); }
void unsqueeze_(const Tensor& self, int64_t dim) { become(self, self.unsqueeze(dim)); }
void t_(const Tensor& self) { become(self, self.t()); }

void transpose_(const Tensor& self, int64_t dim0, int64_t dim1) {
  become(self, self.transpose(dim0, dim1));
}

void swapaxes_(const Tensor& self, int64_t axis0, int64_t axis1) { self.transpose_(axis0, axis1); }
void swapdims_(const Tensor& self, int64_t dim0, int64_t dim1) { self.transpose_(dim0, dim1); }

void as_strided_(const Tensor& self, IntArrayRef size, IntArrayRef stride,
                 std::optional<int64_t> storage_offset) {
  become(self, self.as_strided(size, stride, storage_offset));
}

void resize_(const Tensor& self, IntArrayRef size, std::optional<MemoryFormat> memory_format) {
  if (self.sizes() == size && !memory_format) return;
  resize_tensor(self, size, dense_strides(size, memory_format.value_or(MemoryFormat::Contiguous)));
}

void resize_as_(const Tensor& self, const Tensor& the_template,
                std::optional<MemoryFormat> memory_format) {
  if (memory_format == MemoryFormat::Preserve) memory_format = the_template.suggest_memory_format();
  self.resize_(the_template.sizes(), memory_format);
}

Tensor resize(const Tensor& self, IntArrayRef size, std::optional<MemoryFormat> memory_format) {
  return self.clone().resize_(size, memory_format);
}

Tensor resize_as(const Tensor& self, const Tensor& the_template,
                 std::optional<MemoryFormat> memory_format) {
  Tensor copy = self.clone();
  resize_as_(copy, the_template, memory_format);
  return copy;
}

}  // namespace rush::composite
