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

void as_strided_(const Tensor& self, IntArrayRef size, IntArrayRef stride,
                 std::optional<int64_t> storage_offset) {
  become(self, self.as_strided(size, stride, storage_offset));
}

void resize_(const Tensor& self, IntArrayRef size, std::optional<MemoryFormat> memory_format) {
  if (self.sizes() == size && !memory_format) return;
  resize_tensor(self, size, dense_strides(size, memory_format.value_or(MemoryFormat::Contiguous)));
}

}  // namespace rush::composite
