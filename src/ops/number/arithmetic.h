// Python's arithmetic, for the nodes of a graph that compute sizes and for symbolic expressions.
#pragma once

#include <cstdint>
#include <span>

#include <rushlight/scalar.h>

namespace rush {

/// Python's operations on ints, floats and bools.
enum class SymOp : uint8_t {
  // One operand.
  Negate,
  Not,
  Abs,
  Floor,
  Ceil,
  Truncate,
  ToFloat,
  Sqrt,
  Log2,
  // One operand, or two with the number of decimals.
  Round,
  // Two operands.
  Subtract,
  TrueDivide,
  FloorDivide,
  Modulo,
  Power,
  ShiftLeft,
  ShiftRight,
  BitAnd,
  BitOr,
  BitXor,
  Equal,
  NotEqual,
  Less,
  LessEqual,
  Greater,
  GreaterEqual,
  // One or more operands.
  Add,
  Multiply,
  Max,
  Min,
  And,
  Or,
  // Condition, value if true, value if false.
  Select,
};

bool takes_operand_count(SymOp op, size_t count);

/// Computes as Python does, except that leaving the range of int64 is an error.
Scalar compute(SymOp op, std::span<const Scalar> operands);

}  // namespace rush
