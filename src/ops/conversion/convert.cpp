// Copies with another dtype, device or memory format.

#include <rushlight/ops/_to_copy.h>
#include <rushlight/ops/empty_like.h>

#include "core/check.h"
#include "core/current_device.h"

namespace rush::composite {
namespace {

bool already_is(const Tensor& self, TensorOptions wanted, std::optional<MemoryFormat> format) {
  const Device device = wanted.device_opt().value_or(self.device());
  return wanted.dtype_opt().value_or(self.dtype()) == self.dtype() &&
         (device == self.device() ||
          (device.type() == self.device().type() && resolve_device(device) == self.device())) &&
         (format.value_or(MemoryFormat::Preserve) == MemoryFormat::Preserve ||
          format == self.suggest_memory_format());
}

}  // namespace

Tensor _to_copy(const Tensor& self, TensorOptions options, bool non_blocking,
                std::optional<MemoryFormat> memory_format) {
  return empty_like(self, options, memory_format).copy_(self, non_blocking);
}

Tensor to(const Tensor& self, TensorOptions options, bool non_blocking, bool copy,
          std::optional<MemoryFormat> memory_format) {
  if (!copy && already_is(self, options, memory_format)) return self;
  return rush::_to_copy(self, options, non_blocking, memory_format);
}

Tensor to(const Tensor& self, Device device, ScalarType dtype, bool non_blocking, bool copy,
          std::optional<MemoryFormat> memory_format) {
  return to(self, TensorOptions(dtype).device(device), non_blocking, copy, memory_format);
}

Tensor to(const Tensor& self, ScalarType dtype, bool non_blocking, bool copy,
          std::optional<MemoryFormat> memory_format) {
  return to(self, TensorOptions(dtype), non_blocking, copy, memory_format);
}

Tensor to(const Tensor& self, const Tensor& other, bool non_blocking, bool copy,
          std::optional<MemoryFormat> memory_format) {
  return to(self, other.options(), non_blocking, copy, memory_format);
}

Tensor type_as(const Tensor& self, const Tensor& other) { return self.to(other); }

Tensor chalf(const Tensor& self, std::optional<MemoryFormat> memory_format) {
  return self.to(kComplexHalf, /*non_blocking=*/false, /*copy=*/false, memory_format);
}

Tensor clone(const Tensor& self, std::optional<MemoryFormat> memory_format) {
  return empty_like(self, {}, memory_format).copy_(self);
}

Tensor contiguous(const Tensor& self, MemoryFormat memory_format) {
  if (self.is_contiguous(memory_format)) return self;
  check(memory_format != MemoryFormat::Preserve, "{} cannot be used here: name a format",
        memory_format);
  return self.clone(memory_format);
}

Tensor lift_fresh_copy(const Tensor& self) { return self.clone(MemoryFormat::Contiguous); }

Tensor copy(const Tensor& self, const Tensor& src, bool non_blocking) {
  return empty_like(self).copy_(src, non_blocking);
}

// Every tensor is dense.
Tensor to_dense(const Tensor& self, std::optional<ScalarType> dtype,
                std::optional<bool> /*masked_grad*/) {
  return self.to(dtype.value_or(self.dtype()));
}

}  // namespace rush::composite
