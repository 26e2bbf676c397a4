#include "ops/number/arithmetic.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/check.h"

namespace rush {
namespace {

void check_fits(bool fits) {
  check<ValueError>(fits, "a size computation leaves the range of 64-bit integers");
}

void check_divisor(bool nonzero) {
  check<ValueError>(nonzero, "a size computation divides by zero");
}

int64_t narrow(__int128_t value) {
  check_fits(value == static_cast<int64_t>(value));
  return static_cast<int64_t>(value);
}

int64_t whole_to_integer(double value) {
  check_fits(value >= -0x1p63 && value < 0x1p63);
  return static_cast<int64_t>(value);
}

int64_t integer_power(int64_t base, int64_t exponent) {
  int64_t result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result = narrow(__int128_t{result} * base);
    if (exponent > 1) base = narrow(__int128_t{base} * base);
  }
  return result;
}

/// The remainder that takes the divisor's sign, from the one that takes the dividend's.
template <typename T>
T floored_remainder(T truncated, T divisor) {
  return truncated != 0 && (truncated < 0) != (divisor < 0) ? truncated + divisor : truncated;
}

template <typename T>
std::optional<Scalar> compare(SymOp op, T a, T b) {
  switch (op) {
    case SymOp::Equal:
      return Scalar(a == b);
    case SymOp::NotEqual:
      return Scalar(a != b);
    case SymOp::Less:
      return Scalar(a < b);
    case SymOp::LessEqual:
      return Scalar(a <= b);
    case SymOp::Greater:
      return Scalar(a > b);
    case SymOp::GreaterEqual:
      return Scalar(a >= b);
    case SymOp::Max:
      return Scalar(b > a ? b : a);
    case SymOp::Min:
      return Scalar(b < a ? b : a);
    default:
      return std::nullopt;
  }
}

Scalar combine_floats(SymOp op, double a, double b) {
  if (const auto result = compare(op, a, b)) return *result;
  switch (op) {
    case SymOp::Add:
      return a + b;
    case SymOp::Subtract:
      return a - b;
    case SymOp::Multiply:
      return a * b;
    case SymOp::TrueDivide:
      check_divisor(b != 0);
      return a / b;
    case SymOp::FloorDivide:
    case SymOp::Modulo: {
      check_divisor(b != 0);
      const double remainder = floored_remainder(std::fmod(a, b), b);
      return op == SymOp::Modulo ? remainder : std::nearbyint((a - remainder) / b);
    }
    case SymOp::Power:
      check_divisor(a != 0 || b >= 0);
      return std::pow(a, b);
    case SymOp::Round: {
      // The wider type keeps the scaling from turning a near miss, such as 2.675, into a tie.
      const long double scale = std::pow(10.0L, static_cast<long double>(b));
      return static_cast<double>(std::nearbyint(a * scale) / scale);
    }
    default:
      fail<TypeError>("a bitwise operation needs integers, but got {} and {}", a, b);
  }
}

Scalar combine_integers(SymOp op, int64_t a, int64_t b) {
  if (const auto result = compare(op, a, b)) return *result;
  const __int128_t wide = a;
  const auto as_floats = [&] {
    return combine_floats(op, static_cast<double>(a), static_cast<double>(b));
  };
  switch (op) {
    case SymOp::Add:
      return narrow(wide + b);
    case SymOp::Subtract:
      return narrow(wide - b);
    case SymOp::Multiply:
      return narrow(wide * b);
    case SymOp::FloorDivide:
    case SymOp::Modulo: {
      check_divisor(b != 0);
      const __int128_t remainder = floored_remainder<__int128_t>(wide % b, b);
      return narrow(op == SymOp::Modulo ? remainder : (wide - remainder) / b);
    }
    case SymOp::Power:
      return b < 0 ? as_floats() : Scalar(integer_power(a, b));
    case SymOp::ShiftLeft:
    case SymOp::ShiftRight:
      check<ValueError>(b >= 0, "a size computation shifts by the negative count {}", b);
      return narrow(op == SymOp::ShiftLeft ? wide << std::min<int64_t>(b, 64)
                                           : wide >> std::min<int64_t>(b, 64));
    case SymOp::BitAnd:
      return a & b;
    case SymOp::BitOr:
      return a | b;
    case SymOp::BitXor:
      return a ^ b;
    case SymOp::Round:
      return b >= 0 ? a : whole_to_integer(as_floats().toDouble());
    default:
      return as_floats();
  }
}

Scalar combine(SymOp op, const Scalar& a, const Scalar& b) {
  if (op == SymOp::And) return a.toBool() ? b : a;
  if (op == SymOp::Or) return a.toBool() ? a : b;
  if (a.isFloatingPoint() || b.isFloatingPoint()) {
    return combine_floats(op, a.toDouble(), b.toDouble());
  }
  const Scalar result = combine_integers(op, a.toLong(), b.toLong());
  const bool bitwise = op == SymOp::BitAnd || op == SymOp::BitOr || op == SymOp::BitXor;
  return bitwise && a.isBoolean() && b.isBoolean() ? Scalar(result.toBool()) : result;
}

Scalar transform(SymOp op, const Scalar& a) {
  const double real = a.toDouble();
  const auto rounded = [&](double whole) {
    return a.isFloatingPoint() ? whole_to_integer(whole) : a.toLong();
  };
  switch (op) {
    case SymOp::Negate:
      return combine(SymOp::Multiply, a, int64_t{-1});
    case SymOp::Abs:
      return combine(SymOp::Multiply, a, int64_t{std::signbit(real) ? -1 : 1});
    case SymOp::Not:
      return !a.toBool();
    case SymOp::Floor:
      return rounded(std::floor(real));
    case SymOp::Ceil:
      return rounded(std::ceil(real));
    case SymOp::Truncate:
      return rounded(std::trunc(real));
    case SymOp::Round:
      return rounded(std::nearbyint(real));
    case SymOp::ToFloat:
      return real;
    case SymOp::Sqrt:
      check<ValueError>(real >= 0, "a size computation takes the square root of {}", real);
      return std::sqrt(real);
    case SymOp::Log2:
      check<ValueError>(real > 0, "a size computation takes the logarithm of {}", real);
      return std::log2(real);
    default:
      return a;  // The sum, product or maximum of one operand.
  }
}

}  // namespace

bool takes_operand_count(SymOp op, size_t count) {
  if (op < SymOp::Round) return count == 1;
  if (op == SymOp::Round) return count == 1 || count == 2;
  if (op < SymOp::Add) return count == 2;
  return op == SymOp::Select ? count == 3 : count >= 1;
}

Scalar compute(SymOp op, std::span<const Scalar> operands) {
  check<ValueError>(takes_operand_count(op, operands.size()),
                    "a size computation cannot take {} operands", operands.size());
  if (op == SymOp::Select) return operands[operands[0].toBool() ? 1 : 2];
  if (operands.size() == 1) return transform(op, operands[0]);
  Scalar result = operands[0];
  for (const Scalar& operand : operands.subspan(1)) result = combine(op, result, operand);
  return result;
}

}  // namespace rush
