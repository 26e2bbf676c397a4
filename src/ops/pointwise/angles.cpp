#include <numbers>

#include <rushlight/ops/complex.h>
#include <rushlight/ops/imag.h>
#include <rushlight/ops/real.h>
#include <rushlight/ops/where.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "core/type_promotion.h"
#include "core/visit_dtype.h"
#include "ops/pointwise/pointwise_spec.h"

namespace rush::composite {

using std::numbers::pi;

Tensor deg2rad(const Tensor& self) {
  require_real(self.dtype());
  return self * (pi / 180);
}

Tensor rad2deg(const Tensor& self) {
  require_real(self.dtype());
  return self * (180 / pi);
}

Tensor sinc(const Tensor& self) {
  const ScalarType dtype = floating_dtype(self.dtype());
  const Tensor radians = self.to(compute_dtype(dtype)) * pi;
  return rush::where(self == 0, 1, radians.sin() / radians).to(dtype);
}

Tensor angle(const Tensor& self) {
  if (self.is_complex()) return rush::imag(self).atan2(rush::real(self)).contiguous();
  const Tensor x = self.to(floating_dtype(self.dtype()));
  return rush::where(x.isnan(), x, (x < 0).to(x.dtype()) * pi);
}

Tensor polar(const Tensor& abs, const Tensor& angle) {
  check(abs.dtype() == angle.dtype() && abs.is_floating_point(),
        "expected floating-point tensors of one dtype, but got {} and {}", abs.dtype(),
        angle.dtype());
  return rush::complex(abs * angle.cos(), abs * angle.sin());
}

}  // namespace rush::composite
