#include "ops/random/gradients.h"

#include <rushlight/ops/where.h>
#include <rushlight/tensor_operators.h>

#include "ops/special/gradients.h"

namespace rush::gradients {

// The distribution function's slope in the shape has no closed form. A central difference of the
// smaller tail in float64 gives about eight digits.
Tensor gamma_sample_slope(const Tensor& shape, const Tensor& sample) {
  const Tensor a = shape.to(kDouble);
  const Tensor x = sample.to(kDouble);
  const Tensor step = a.minimum(a.sqrt()) * 1e-5;
  const Tensor fall = rush::where(x < a, (a - step).igamma(x) - (a + step).igamma(x),
                                  (a + step).igammac(x) - (a - step).igammac(x));
  return rush::where(x == 0, 0, fall / (2 * step) / gamma_density(a, x)).to(shape.dtype());
}

}  // namespace rush::gradients
