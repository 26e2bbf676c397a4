#include <rushlight/tensor.h>

#include "core/check.h"
#include "ops/kinds/tensor_kind.h"

namespace rush::composite {

Tensor _conj(const Tensor& self) {
  return Tensor(view_with_signs(self, {self.is_complex() && !self.is_conj(), self.is_neg()}));
}

Tensor conj(const Tensor& self) { return self.is_complex() ? self._conj() : self; }

Tensor _neg_view(const Tensor& self) {
  check(self.dtype() != kBool, "a bool tensor cannot be negated");
  return Tensor(view_with_signs(self, {self.is_conj(), !self.is_neg()}));
}

Tensor resolve_conj(const Tensor& self) { return self.is_conj() ? self.clone() : self; }

Tensor resolve_neg(const Tensor& self) { return self.is_neg() ? self.clone() : self; }

Tensor _efficientzerotensor(IntArrayRef size, TensorOptions options) {
  return Tensor(make_zero_tensor(size, options.dtype(), options.device()));
}

}  // namespace rush::composite
