// The parts of a number: its sign, magnitude, fraction and last digit.

#include <rushlight/ops/abs.h>
#include <rushlight/ops/complex.h>
#include <rushlight/ops/imag.h>
#include <rushlight/ops/real.h>
#include <rushlight/ops/where.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "core/type_promotion.h"
#include "ops/pointwise/pointwise_spec.h"

namespace rush::composite {

Tensor positive(const Tensor& self) {
  check(self.dtype() != kBool, "a bool tensor has no sign. Convert it with to().");
  return self;
}

// For complex tensors.
Tensor abs(const Tensor& self) { return rush::real(self).hypot(rush::imag(self)); }

void abs_(const Tensor& self) {
  check(!self.is_complex(), "a magnitude is real, and cannot replace {} numbers. Use abs().",
        self.dtype());
  rush::abs_out(self, self);
}

Tensor sgn(const Tensor& self) {
  if (!self.is_complex()) return self.sign();
  const Tensor magnitude = self.abs();
  return rush::where(magnitude == 0, 0, self / magnitude);
}

// For complex tensors.
Tensor nan_to_num(const Tensor& self, std::optional<double> nan, std::optional<double> posinf,
                  std::optional<double> neginf) {
  return rush::complex(rush::real(self).nan_to_num(nan, posinf, neginf),
                       rush::imag(self).nan_to_num(nan, posinf, neginf));
}

Tensor frac(const Tensor& self) {
  require_floating(self.dtype());
  return self - self.trunc();
}

// Read as integers, the numbers of one sign count upwards from zero.
Tensor nextafter(const Tensor& self, const Tensor& other) {
  const ScalarType dtype = require_floating(promoted_dtype(self, other));
  const ScalarType bits = dtype == kDouble ? kLong : dtype == kFloat ? kInt : kShort;
  const Tensor from = self.to(dtype);
  const Tensor towards = other.to(dtype);
  const Tensor start = rush::where(from == 0, from.copysign(towards), from);
  const Tensor is_outwards = (towards > start) != start.signbit();
  const Tensor next = rush::where(is_outwards, start.view(bits) + 1, start.view(bits) - 1);
  const Tensor is_settled = (from == towards) | towards.isnan();
  return rush::where(is_settled, towards, rush::where(from.isnan(), from, next.view(dtype)));
}

}  // namespace rush::composite
