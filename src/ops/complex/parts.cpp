#include <rushlight/ops/empty_strided.h>
#include <rushlight/ops/imag.h>
#include <rushlight/ops/real.h>
#include <rushlight/ops/view_as_real.h>

#include "core/check.h"
#include "ops/pointwise/pointwise_spec.h"

namespace rush::composite {

Tensor real(const Tensor& self) {
  if (!self.is_complex()) return self;
  return view_as_real(self.is_conj() ? self._conj() : self).select(-1, 0);
}

Tensor imag(const Tensor& self) {
  check(self.is_complex(), "a {} tensor has no imaginary part", self.dtype());
  if (self.is_conj()) return rush::imag(self._conj())._neg_view();
  return view_as_real(self).select(-1, 1);
}

Tensor complex(const Tensor& real, const Tensor& imag) {
  const ScalarType part = real.dtype();
  check(imag.dtype() == part && (part == kHalf || part == kFloat || part == kDouble),
        "the parts must be both float16, both float32 or both float64, but are {} and {}", part,
        imag.dtype());
  const TensorSpec spec = pointwise_spec({&real, &imag}, toComplexType(part));
  const Tensor& placed = real.is_cpu() ? imag : real;
  Tensor result = empty_strided(spec.sizes, spec.strides, placed.options().dtype(spec.dtype));
  rush::real(result).copy_(real);
  rush::imag(result).copy_(imag);
  return result;
}

Tensor _conj_physical(const Tensor& self) {
  Tensor result = self.clone();
  if (self.is_complex()) rush::imag(result).neg_();
  return result;
}

Tensor conj_physical(const Tensor& self) { return self.is_complex() ? _conj_physical(self) : self; }

}  // namespace rush::composite
