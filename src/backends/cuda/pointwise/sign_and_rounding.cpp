#include <cmath>
#include <limits>
#include <optional>

#include "backends/cuda/pointwise/kernel.h"
#include "core/visit_dtype.h"
#include "kernels/abs.h"
#include "kernels/ceil.h"
#include "kernels/copysign.h"
#include "kernels/floor.h"
#include "kernels/frexp.h"
#include "kernels/ldexp.h"
#include "kernels/nan_to_num.h"
#include "kernels/neg.h"
#include "kernels/round.h"
#include "kernels/sign.h"
#include "kernels/signbit.h"
#include "kernels/trunc.h"

namespace rush::cuda_backend {
namespace {

using namespace formulas;

void round_to_decimals(const TensorBase& self, int64_t decimals, const TensorBase& out) {
  const Scalar power = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  const Scalar one = 1;
  pointwise<RoundScaled>(self, decimals > 0 ? power : one, decimals > 0 ? one : power, out);
}

void nan_to_num(const TensorBase& self, std::optional<double> nan, std::optional<double> posinf,
                std::optional<double> neginf, const TensorBase& out) {
  if (!self.is_floating_point()) return pointwise<Identity>(self, out);
  const double largest = visit_floating(
      self.dtype(), []<class T>() -> double { return std::numeric_limits<T>::max(); });
  pointwise<NanToNum>(self, Scalar(nan.value_or(0)), Scalar(posinf.value_or(largest)),
                      Scalar(neginf.value_or(-largest)), out);
}

void split_exponent(const TensorBase& self, const TensorBase& mantissa,
                    const TensorBase& exponent) {
  run_pointwise(kFunction<Exponent>, {.inputs = {&self}, .out = exponent, .dtype = kDouble});
  pointwise<Mantissa>(self, mantissa);
}

// The exponent must not be rounded to a half type.
void add_to_exponent(const TensorBase& self, const TensorBase& exponent, const TensorBase& out) {
  run_pointwise(kFunction<Ldexp>,
                {.inputs = {&self, &exponent}, .out = out, .dtype = compute_dtype(out.dtype())});
}

bool has_whole_exponent(const TensorBase& self, const TensorBase& exponent) {
  return self.is_floating_point() && isIntegralType(exponent.dtype(), /*include_bool=*/true);
}

}  // namespace

void register_sign_and_rounding_kernels() {
  kernels::neg.set(kCUDA, pointwise<Neg>);
  kernels::abs.set(kCUDA, pointwise<Abs>);
  kernels::sign.set(kCUDA, pointwise<Sign>);
  kernels::signbit.set(kCUDA, pointwise<Signbit>);
  kernels::copysign_Tensor.set(kCUDA, pointwise<Copysign>);
  kernels::floor.set(kCUDA, pointwise<Floor>);
  kernels::ceil.set(kCUDA, pointwise<Ceil>);
  kernels::trunc.set(kCUDA, pointwise<Trunc>);
  kernels::round.set(kCUDA, pointwise<Round>);
  kernels::round_decimals.set(kCUDA, round_to_decimals);
  kernels::nan_to_num.set(kCUDA, nan_to_num);
  kernels::frexp_Tensor.set(kCUDA, split_exponent);
  kernels::ldexp_Tensor.set(kCUDA, add_to_exponent, has_whole_exponent);
}

}  // namespace rush::cuda_backend
