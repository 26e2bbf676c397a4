// Operators that give a tensor other sizes, strides or memory, through all its handles.

#include <rushlight/tensor.h>

#include "core/check.h"
#include "core/make_tensor.h"
#include "core/set_storage.h"
#include "dispatch/tracer.h"
#include "ops/is_recorded.h"

namespace rush::composite {
namespace {

void become(const Tensor& self, const Tensor& view) { set_view(self, ViewSpec::of(view)); }

}  // namespace

// Autograd answers the call for a tensor that has a history.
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
  check(!self.requires_grad(),
        "a tensor that requires gradients cannot be resized. Use reshape, or detach it first.");
  resize_tensor(self, size, dense_strides(size, memory_format.value_or(MemoryFormat::Contiguous)));
}

void resize_as_(const Tensor& self, const Tensor& the_template,
                std::optional<MemoryFormat> memory_format) {
  if (memory_format == MemoryFormat::Preserve) memory_format = the_template.suggest_memory_format();
  self.resize_(the_template.sizes(), memory_format);
}

void set_(const Tensor& self, const Tensor& source) {
  // The passes learn from schemas which tensors share memory, and this one does not tell.
  check<NotImplementedError>(Tracer::current() == nullptr, "a graph cannot use set_. Use copy_.");
  check(!is_recorded(self) && !is_recorded(source),
        "gradients cannot be recorded through it. Use copy_, or turn them off.");
  check(self.dtype() == source.dtype() && self.device() == source.device(),
        "expected a {} source on {}, but got {} on {}", self.dtype(), self.device(), source.dtype(),
        source.device());
  const LayerBits layers = self.impl().layers | source.impl().layers;
  check<NotImplementedError>((layers & bit_of(Layer::TensorKind)) == 0,
                             "expected plain tensors, not conjugated, zero or other special ones");
  set_storage(self, source);
}

void set_(const Tensor& self) { set_(self, self.new_empty({0})); }

void set_(const Tensor& self, const Tensor& source, int64_t storage_offset, IntArrayRef size,
          IntArrayRef stride) {
  check(source.is_contiguous() && storage_offset >= 0 &&
            !__builtin_add_overflow(storage_offset, source.storage_offset(), &storage_offset),
        "expected a contiguous source and an offset into it");
  const DimVector strides = stride.empty() ? contiguous_strides(size) : DimVector(stride);
  set_(self, source.as_strided(size, strides, storage_offset));
}

bool is_set_to(const Tensor& self, const Tensor& tensor) {
  return self.is_alias_of(tensor) && self.storage_offset() == tensor.storage_offset() &&
         self.sizes() == tensor.sizes() && self.strides() == tensor.strides();
}

bool is_same_size(const Tensor& self, const Tensor& other) { return self.sizes() == other.sizes(); }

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
