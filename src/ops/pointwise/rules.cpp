#include <array>
#include <optional>
#include <string_view>

#include "core/check.h"
#include "core/text.h"
#include "core/type_promotion.h"
#include "core/visit_dtype.h"
#include "ops/pointwise/pointwise_spec.h"

namespace rush::rules {
namespace {

// Skips the general rule for the usual case.
ScalarType common_dtype(const TensorBase& a, const TensorBase& b) {
  return a.dtype() == b.dtype() && a.dim() > 0 ? a.dtype() : promoted_dtype(a, b);
}

bool is_whole(ScalarType dtype) { return isIntegralType(dtype, /*include_bool=*/true); }

ScalarType require_bits(ScalarType dtype) {
  check<NotImplementedError>(is_whole(dtype), "expected integer or bool tensors, but got {}",
                             dtype);
  return dtype;
}

void check_alpha(const Scalar& alpha, ScalarType dtype) {
  if (alpha.isIntegral(/*include_bool=*/false) && alpha.equal(1)) return;
  check(!alpha.isBoolean() || dtype == kBool,
        "alpha may be a bool only for a bool result, but the result is {}", dtype);
  check(!alpha.isFloatingPoint() || !is_whole(dtype),
        "alpha must be an integer for a result of {}, but got {}", dtype, alpha);
  check(!alpha.isComplex() || isComplexType(dtype),
        "alpha must be real for a result of {}, but got {}", dtype, alpha);
  alpha.check_fits(dtype);
}

void check_same_dtype(const char* name, const TensorBase& tensor, const TensorBase& self) {
  check(tensor.dtype() == self.dtype(), "expected {} to be {}, as self is, but got {}", name,
        self.dtype(), tensor.dtype());
}

void check_has_bound(bool has_min, bool has_max) {
  check(has_min || has_max, "at least one of min and max must be given");
}

}  // namespace

TensorSpec any_unary(const TensorBase& self) { return pointwise_spec({&self}, self.dtype()); }

TensorSpec numeric_unary(const TensorBase& self) {
  return pointwise_spec({&self}, require_numeric(self.dtype()));
}

TensorSpec floating_unary(const TensorBase& self) {
  return pointwise_spec({&self}, require_floating_or_complex(self.dtype()));
}

TensorSpec real_unary(const TensorBase& self) {
  return pointwise_spec({&self}, floating_dtype(self.dtype()));
}

TensorSpec unary_predicate(const TensorBase& self) { return pointwise_spec({&self}, kBool); }

std::array<TensorSpec, 2> frexp(const TensorBase& self) {
  return {TensorSpec::like(self, require_floating(self.dtype())), TensorSpec::like(self, kInt)};
}

TensorSpec any_binary(const TensorBase& self, const TensorBase& other) {
  return pointwise_spec({&self, &other}, common_dtype(self, other));
}

TensorSpec numeric_binary(const TensorBase& self, const TensorBase& other) {
  return pointwise_spec({&self, &other}, require_numeric(common_dtype(self, other)));
}

TensorSpec floating_binary(const TensorBase& self, const TensorBase& other) {
  return pointwise_spec({&self, &other}, require_floating(common_dtype(self, other)));
}

TensorSpec real_binary(const TensorBase& self, const TensorBase& other) {
  return pointwise_spec({&self, &other}, floating_dtype(common_dtype(self, other)));
}

TensorSpec binary_predicate(const TensorBase& self, const TensorBase& other) {
  return pointwise_spec({&self, &other}, kBool);
}

TensorSpec bitwise_not(const TensorBase& self) {
  return pointwise_spec({&self}, require_bits(self.dtype()));
}

TensorSpec bitwise_binary(const TensorBase& self, const TensorBase& other) {
  return pointwise_spec({&self, &other}, require_bits(common_dtype(self, other)));
}

TensorSpec integer_binary(const TensorBase& self, const TensorBase& other) {
  return pointwise_spec({&self, &other}, require_numeric(require_bits(common_dtype(self, other))));
}

TensorSpec add(const TensorBase& self, const TensorBase& other, const Scalar& alpha) {
  const ScalarType dtype = common_dtype(self, other);
  check_alpha(alpha, dtype);
  return pointwise_spec({&self, &other}, dtype);
}

TensorSpec sub(const TensorBase& self, const TensorBase& other, const Scalar& alpha) {
  check<NotImplementedError>(
      self.dtype() != kBool && other.dtype() != kBool,
      "bools cannot be subtracted. Use logical_xor, or logical_not to invert a mask.");
  return add(self, other, alpha);
}

TensorSpec div(const TensorBase& self, const TensorBase& other,
               std::optional<std::string_view> rounding_mode) {
  if (!rounding_mode) return real_binary(self, other);
  if (rounding_mode != "trunc" && rounding_mode != "floor") {
    fail(R"(rounding_mode must be None, "trunc" or "floor", but got {})",
         rush::quoted(*rounding_mode));
  }
  require_real(common_dtype(self, other));
  return numeric_binary(self, other);
}

TensorSpec pow(const TensorBase& self, const Scalar& exponent) {
  const ScalarType dtype = promoted_dtype(self, exponent);
  check(!is_whole(dtype) || exponent.toLong() >= 0,
        "integers cannot be raised to the negative power {}. Convert them to a floating type.",
        exponent);
  if (is_whole(dtype)) exponent.check_fits(dtype);
  return pointwise_spec({&self}, dtype);
}

TensorSpec lerp(const TensorBase& self, const TensorBase& end, const Scalar& weight) {
  check_same_dtype("end", end, self);
  weight.check_fits(self.is_complex() ? kComplexDouble : kDouble);
  return pointwise_spec({&self, &end}, require_floating_or_complex(self.dtype()));
}

TensorSpec lerp(const TensorBase& self, const TensorBase& end, const TensorBase& weight) {
  check_same_dtype("end", end, self);
  if (weight.dim() > 0) check_same_dtype("weight", weight, self);
  return pointwise_spec({&self, &end, &weight},
                        require_floating_or_complex(promoted_dtype(self, end, weight)));
}

TensorSpec addcmul(const TensorBase& self, const TensorBase& tensor1, const TensorBase& tensor2,
                   const Scalar& value) {
  const ScalarType dtype = require_numeric(promoted_dtype(self, tensor1, tensor2));
  value.check_fits(compute_dtype(dtype));
  return pointwise_spec({&self, &tensor1, &tensor2}, dtype);
}

TensorSpec addcdiv(const TensorBase& self, const TensorBase& tensor1, const TensorBase& tensor2,
                   const Scalar& value) {
  check(!is_whole(tensor1.dtype()) || !is_whole(tensor2.dtype()),
        "integers cannot be divided here. Use div, with the rounding_mode you mean.");
  return addcmul(self, tensor1, tensor2, value);
}

TensorSpec clamp(const TensorBase& self, const std::optional<Scalar>& min,
                 const std::optional<Scalar>& max) {
  check_has_bound(min.has_value(), max.has_value());
  const Scalar& first = min ? *min : *max;
  const Scalar& last = max ? *max : *min;
  const ScalarType dtype = require_real(promoted_dtype(self, first, last));
  first.check_fits(dtype);
  last.check_fits(dtype);
  return pointwise_spec({&self}, dtype);
}

TensorSpec clamp(const TensorBase& self, const TensorBase& min, const TensorBase& max) {
  check_has_bound(min.defined(), max.defined());
  if (!min.defined() || !max.defined()) return any_binary(self, min.defined() ? min : max);
  return pointwise_spec({&self, &min, &max}, require_numeric(promoted_dtype(self, min, max)));
}

TensorSpec where(const TensorBase& condition, const TensorBase& self, const TensorBase& other) {
  check(condition.dtype() == kBool || condition.dtype() == kByte,
        "the condition must be a bool tensor, but got {}", condition.dtype());
  return pointwise_spec({&condition, &self, &other}, common_dtype(self, other));
}

TensorSpec masked_fill(const TensorBase& self, const TensorBase& mask, const Scalar& value) {
  check(mask.dtype() == kBool, "the mask must be a bool tensor, but got {}", mask.dtype());
  value.check_fits(self.dtype());
  return TensorSpec::contiguous(broadcast_sizes(self.sizes(), mask.sizes()), self.dtype());
}

}  // namespace rush::rules
