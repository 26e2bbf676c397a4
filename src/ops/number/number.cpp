#include <rushlight/tensor.h>

#include "core/check.h"
#include "core/text.h"
#include "ops/number/arithmetic.h"

namespace rush::composite {
namespace {

template <class... Numbers>
Scalar apply(SymOp op, const Numbers&... numbers) {
  const Scalar operands[] = {numbers...};
  return compute(op, operands);
}

}  // namespace

int64_t sym_size(const Tensor& self, int64_t dim) { return self.size(dim); }
int64_t sym_stride(const Tensor& self, int64_t dim) { return self.stride(dim); }
int64_t sym_numel(const Tensor& self) { return self.numel(); }
int64_t sym_storage_offset(const Tensor& self) { return self.storage_offset(); }
bool sym_is_contiguous(const Tensor& self, MemoryFormat memory_format) {
  return self.is_contiguous(memory_format);
}

void _assert_scalar(const Scalar& self, std::string_view assert_msg) {
  if (!self.toBool()) fail("{}", assert_msg.empty() ? "the assertion failed" : escaped(assert_msg));
}

void sym_constrain_range(const Scalar& size, std::optional<int64_t> min,
                         std::optional<int64_t> max) {
  const int64_t value = size.toLong();
  check(value >= min.value_or(value), "expected at least {}, but got {}", min.value_or(0), value);
  check(value <= max.value_or(value), "expected at most {}, but got {}", max.value_or(0), value);
}

void sym_constrain_range_for_size(const Scalar& size, std::optional<int64_t> min,
                                  std::optional<int64_t> max) {
  check(max.value_or(3) > 2, "the maximum must be above 2, but got {}", max.value_or(0));
  sym_constrain_range(size, min.value_or(0), max);
}

Scalar sym_pos(const Scalar& a) { return apply(SymOp::Add, a); }
Scalar sym_neg(const Scalar& a) { return apply(SymOp::Negate, a); }
Scalar sym_abs(const Scalar& a) { return apply(SymOp::Abs, a); }
Scalar sym_floor(const Scalar& a) { return apply(SymOp::Floor, a); }
Scalar sym_ceil(const Scalar& a) { return apply(SymOp::Ceil, a); }
Scalar sym_trunc(const Scalar& a) { return apply(SymOp::Truncate, a); }
Scalar sym_int(const Scalar& a) { return apply(SymOp::Truncate, a); }
Scalar sym_float(const Scalar& a) { return apply(SymOp::ToFloat, a); }
Scalar sym_sqrt(const Scalar& a) { return apply(SymOp::Sqrt, a); }
Scalar sym_log2(const Scalar& a) { return apply(SymOp::Log2, a); }
Scalar sym_not(const Scalar& a) { return apply(SymOp::Not, a); }

Scalar sym_add(const Scalar& a, const Scalar& b) { return apply(SymOp::Add, a, b); }
Scalar sym_sub(const Scalar& a, const Scalar& b) { return apply(SymOp::Subtract, a, b); }
Scalar sym_mul(const Scalar& a, const Scalar& b) { return apply(SymOp::Multiply, a, b); }
Scalar sym_truediv(const Scalar& a, const Scalar& b) { return apply(SymOp::TrueDivide, a, b); }
Scalar sym_floordiv(const Scalar& a, const Scalar& b) { return apply(SymOp::FloorDivide, a, b); }
Scalar sym_mod(const Scalar& a, const Scalar& b) { return apply(SymOp::Modulo, a, b); }
Scalar sym_pow(const Scalar& a, const Scalar& b) { return apply(SymOp::Power, a, b); }
Scalar sym_lshift(const Scalar& a, const Scalar& b) { return apply(SymOp::ShiftLeft, a, b); }
Scalar sym_rshift(const Scalar& a, const Scalar& b) { return apply(SymOp::ShiftRight, a, b); }
Scalar sym_xor(const Scalar& a, const Scalar& b) { return apply(SymOp::BitXor, a, b); }
Scalar sym_eq(const Scalar& a, const Scalar& b) { return apply(SymOp::Equal, a, b); }
Scalar sym_ne(const Scalar& a, const Scalar& b) { return apply(SymOp::NotEqual, a, b); }
Scalar sym_lt(const Scalar& a, const Scalar& b) { return apply(SymOp::Less, a, b); }
Scalar sym_le(const Scalar& a, const Scalar& b) { return apply(SymOp::LessEqual, a, b); }
Scalar sym_gt(const Scalar& a, const Scalar& b) { return apply(SymOp::Greater, a, b); }
Scalar sym_ge(const Scalar& a, const Scalar& b) { return apply(SymOp::GreaterEqual, a, b); }
Scalar sym_max(const Scalar& a, const Scalar& b) { return apply(SymOp::Max, a, b); }
Scalar sym_min(const Scalar& a, const Scalar& b) { return apply(SymOp::Min, a, b); }
Scalar sym_and(const Scalar& a, const Scalar& b) { return apply(SymOp::BitAnd, a, b); }
Scalar sym_or(const Scalar& a, const Scalar& b) { return apply(SymOp::BitOr, a, b); }

Scalar sym_round(const Scalar& a, std::optional<int64_t> decimals) {
  return decimals ? apply(SymOp::Round, a, *decimals) : apply(SymOp::Round, a);
}

Scalar sym_ite(const Scalar& condition, const Scalar& a, const Scalar& b) {
  return apply(SymOp::Select, condition, a, b);
}

Scalar sym_sum(IntArrayRef terms) {
  Scalar sum = 0;
  for (const int64_t term : terms) sum = sym_add(sum, term);
  return sum;
}

}  // namespace rush::composite
