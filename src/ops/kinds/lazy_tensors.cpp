#include <rushlight/tensor.h>

#include "core/check.h"
#include "dispatch/view_base.h"
#include "ops/kinds/tensor_kind.h"

namespace rush::composite {
namespace {

Tensor signed_view(const Tensor& self, LazySigns signs) {
  Tensor view(view_with_signs(self, signs));
  tie_to_base(view, self);
  return view;
}

}  // namespace

Tensor _conj(const Tensor& self) {
  return signed_view(self, {self.is_complex() && !self.is_conj(), self.is_neg()});
}

Tensor conj(const Tensor& self) { return self.is_complex() ? self._conj() : self; }

Tensor _neg_view(const Tensor& self) {
  check(self.dtype() != kBool, "a bool tensor cannot be negated");
  return signed_view(self, {self.is_conj(), !self.is_neg()});
}

Tensor resolve_conj(const Tensor& self) { return self.is_conj() ? self.clone() : self; }

Tensor resolve_neg(const Tensor& self) { return self.is_neg() ? self.clone() : self; }

Tensor _efficientzerotensor(IntArrayRef size, TensorOptions options) {
  return Tensor(make_zero_tensor(size, options.dtype(), options.device()));
}

}  // namespace rush::composite
