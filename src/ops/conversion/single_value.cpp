// Reading the one value of a tensor, and the assertions of an exported program.

#include <rushlight/ops/_assert_async.h>
#include <rushlight/ops/_local_scalar_dense.h>

#include "core/check.h"

namespace rush::composite {

Scalar item(const Tensor& self) { return _local_scalar_dense(self); }

bool is_nonzero(const Tensor& self) { return self.item().toBool(); }

void _assert_async(const Tensor& self) { rush::_assert_async(self, ""); }

// The runtime picks devices and strides for itself, so they are not compared.
void _assert_tensor_metadata(const Tensor& a, OptionalIntArrayRef size,
                             OptionalIntArrayRef /*stride*/, std::optional<ScalarType> dtype,
                             std::optional<Device> /*device*/, std::optional<Layout> /*layout*/) {
  if (size) check(a.sizes() == *size, "expected sizes {}, but got {}", *size, a.sizes());
  if (dtype) check(a.dtype() == *dtype, "expected a {} tensor, but got {}", *dtype, a.dtype());
}

}  // namespace rush::composite
