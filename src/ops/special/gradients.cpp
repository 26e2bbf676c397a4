#include "ops/special/gradients.h"

#include <cmath>

#include <rushlight/ops/where.h>
#include <rushlight/tensor_operators.h>

#include "ops/pointwise/gradients.h"

namespace rush::gradients {

Tensor log_normal_density(const Tensor& x) {
  return (x.square() + std::log(2 * std::numbers::pi)) / -2;
}

Tensor gamma_density(const Tensor& shape, const Tensor& x) {
  return ((shape - 1) * x.log() - x - shape.lgamma()).exp();
}

Tensor bessel_i1_ratio(const Tensor& i1, const Tensor& x) {
  return rush::where(x == 0, 0.5, over(i1, x));
}

}  // namespace rush::gradients
