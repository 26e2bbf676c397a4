#pragma once

// Formulas over whole tensors, element by element:
//
//   assign(y, (Term(x) - mean) * scale + bias);
//
// A term computes nothing until it is assigned. Then its steps run in as few dispatches as hold
// them, with no memory between the steps of one.

#include <limits>
#include <memory>

#include <rushlight/detail/function_ref.h>

#include "backends/vulkan/runtime/dispatch.h"
#include "ops/epilogue.h"

namespace rush::vulkan_backend {

#include "backends/vulkan/shaders/shared/formulas.h"

class Term {
 public:
  struct Node;

  Term(const View& view);
  /// A 0-d CPU tensor becomes a constant.
  Term(const TensorBase& tensor);
  /// It takes the arithmetic of what it meets.
  Term(const Scalar& number);
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Term(Number number) : Term(Scalar(number)) {}

  /// It computes in the widest arithmetic of its arguments, and is not rounded any further.
  Term(int formula, std::initializer_list<Term> arguments);

  /// Converted, as a copy to such a tensor would.
  Term to(ScalarType dtype) const;

  /// With `replace(view)` for each view that it reads.
  Term with_views(detail::FunctionRef<Term(const View&)> replace) const;

  const Node& node() const { return *node_; }

 private:
  explicit Term(Node node);

  std::shared_ptr<const Node> node_;
};

/// A view, a constant, or a step.
struct Term::Node {
  bool is_step() const { return !arguments.empty(); }

  /// That of its values. A constant has none until it is converted.
  ScalarType dtype = ScalarType::Undefined;
  View view;
  Scalar constant;
  int formula = kIdentity;
  Arithmetic arithmetic = Arithmetic::Int64;
  std::vector<Term> arguments;
};

/// Whether shaders that compute in `arithmetic` read and write such elements.
bool handles(Arithmetic arithmetic, ScalarType dtype);
Arithmetic wider(Arithmetic a, Arithmetic b);

inline Term operator+(const Term& a, const Term& b) { return {kAdd, {a, b}}; }
inline Term operator-(const Term& a, const Term& b) { return {kSubtract, {a, b}}; }
inline Term operator*(const Term& a, const Term& b) { return {kMultiply, {a, b}}; }
inline Term operator/(const Term& a, const Term& b) { return {kDivide, {a, b}}; }
inline Term operator-(const Term& x) { return {kNegate, {x}}; }
inline Term operator<(const Term& a, const Term& b) { return {kLess, {a, b}}; }
inline Term operator<=(const Term& a, const Term& b) { return {kLessOrEqual, {a, b}}; }
inline Term operator>(const Term& a, const Term& b) { return b < a; }
inline Term operator>=(const Term& a, const Term& b) { return b <= a; }
inline Term equal(const Term& a, const Term& b) { return {kEqual, {a, b}}; }
inline Term differ(const Term& a, const Term& b) { return {kNotEqual, {a, b}}; }
inline Term is_nan(const Term& x) { return differ(x, x); }
inline Term minimum(const Term& a, const Term& b) { return {kMinimum, {a, b}}; }
inline Term maximum(const Term& a, const Term& b) { return {kMaximum, {a, b}}; }
inline Term both(const Term& a, const Term& b) { return minimum(a, b).to(kBool); }
inline Term either(const Term& a, const Term& b) { return maximum(a, b).to(kBool); }
inline Term clamp(const Term& x, const Term& low, const Term& high) {
  return {kClamp, {x, low, high}};
}
inline Term where(const Term& condition, const Term& yes, const Term& no) {
  return {kWhere, {condition, yes, no}};
}
inline Term multiply_add(const Term& base, const Term& a, const Term& b) {
  return {kMultiplyAdd, {base, a, b}};
}
inline Term quotient(const Term& a, const Term& b) { return {kTruncatedQuotient, {a, b}}; }
inline Term abs(const Term& x) { return {kAbs, {x}}; }
inline Term trunc(const Term& x) { return {kTrunc, {x}}; }
inline Term sqrt(const Term& x) { return {kSqrt, {x}}; }
inline Term exp(const Term& x) { return {kExp, {x}}; }
inline Term log(const Term& x) { return {kLog, {x}}; }
inline Term log1p(const Term& x) { return {kLog1p, {x}}; }
inline Term pow(const Term& base, const Term& exponent) { return {kPow, {base, exponent}}; }
inline Term activated(Activation activation, const Term& x, const Term& alpha = 0) {
  return {kActivate + static_cast<int>(activation), {x, alpha}};
}
inline Term sigmoid(const Term& x) { return activated(Activation::Sigmoid, x); }
inline Term tanh(const Term& x) { return activated(Activation::Tanh, x); }

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

struct Assignment {
  View target;
  /// Its views broadcast to the target.
  Term term;
};

/// Only the last target may be among what the terms read, and then element for element.
void assign(ArrayRef<Assignment> assignments);
inline void assign(const View& target, const Term& term) { assign(Assignment{target, term}); }

/// In new contiguous memory.
View stored(const Term& term);

/// 0, 1, 2 and so on.
inline Term counting(int64_t count) { return View::positions(count); }

}  // namespace rush::vulkan_backend
