#include "graph/symbolic_notation.h"

#include <algorithm>

namespace rush {
namespace {

using enum SymForm;

constexpr SymNotation kNotations[] = {
    {SymOp::Select, Infix, "if", 1, "sym_ite Where"},
    {SymOp::Or, Infix, "or", 2, "Or sym_or"},
    {SymOp::And, Infix, "and", 3, "And sym_and"},
    {SymOp::Not, Prefix, "not", 4, "Not sym_not"},
    {SymOp::Equal, Comparison, "==", 5, "Equality Eq"},
    {SymOp::NotEqual, Comparison, "!=", 5, "Unequality Ne"},
    {SymOp::Less, Comparison, "<", 5, "StrictLessThan Lt"},
    {SymOp::LessEqual, Comparison, "<=", 5, "LessThan Le"},
    {SymOp::Greater, Comparison, ">", 5, "StrictGreaterThan Gt"},
    {SymOp::GreaterEqual, Comparison, ">=", 5, "GreaterThan Ge"},
    {SymOp::BitOr, Infix, "|", 6, "BitwiseFn_bitwise_or"},
    {SymOp::BitXor, Infix, "^", 7, "BitwiseFn_bitwise_xor"},
    {SymOp::BitAnd, Infix, "&", 8, "BitwiseFn_bitwise_and"},
    {SymOp::ShiftLeft, Infix, "<<", 9, "LShift"},
    {SymOp::ShiftRight, Infix, ">>", 9, "RShift"},
    {SymOp::Add, Infix, "+", 10, "Add sym_sum Identity"},
    {SymOp::Subtract, Infix, "-", 10, ""},
    {SymOp::Multiply, Infix, "*", 11, "Mul"},
    {SymOp::TrueDivide, Infix, "/", 11, "IntTrueDiv FloatTrueDiv Rational"},
    {SymOp::FloorDivide, Infix, "//", 11, "FloorDiv CleanDiv"},
    {SymOp::Modulo, Infix, "%", 11, "Mod PythonMod"},
    {SymOp::Negate, Prefix, "-", 12, ""},
    {SymOp::Power, Infix, "**", 13, "Pow FloatPow PowByNatural pow"},
    {SymOp::Abs, Function, "abs", 14, "Abs abs"},
    {SymOp::Floor, Function, "floor", 14, "FloorToInt floor"},
    {SymOp::Ceil, Function, "ceil", 14, "CeilToInt ceiling ceil"},
    {SymOp::Truncate, Function, "int", 14,
     "TruncToInt trunc int sym_int cast_symbool_to_symint_guardless"},
    {SymOp::ToFloat, Function, "float", 14, "ToFloat float sym_float"},
    {SymOp::Sqrt, Function, "sqrt", 14, "OpaqueUnaryFn_sqrt sqrt sym_sqrt _sym_sqrt"},
    {SymOp::Log2, Function, "log2", 14, "OpaqueUnaryFn_log2 log2 _sym_log2"},
    {SymOp::Round, Function, "round", 14, "RoundToInt RoundDecimal round"},
    {SymOp::Max, Function, "max", 14, "Max max sym_max"},
    {SymOp::Min, Function, "min", 14, "Min min sym_min"},
};

bool lists_word(std::string_view words, std::string_view word) {
  while (!words.empty()) {
    const size_t end = std::min(words.find(' '), words.size());
    if (words.substr(0, end) == word) return true;
    words.remove_prefix(std::min(end + 1, words.size()));
  }
  return false;
}

}  // namespace

std::span<const SymNotation> sym_notations() { return kNotations; }

const SymNotation& notation_of(SymOp op) {
  return *std::find_if(std::begin(kNotations), std::end(kNotations),
                       [&](const SymNotation& notation) { return notation.op == op; });
}

std::optional<SymOp> find_sym_op(std::string_view name) {
  if (const size_t dot = name.rfind('.'); dot != std::string_view::npos) {
    if (!lists_word("math torch", name.substr(0, dot))) {
      return std::nullopt;
    }
    name.remove_prefix(dot + 1);
  }
  for (const SymNotation& notation : kNotations) {
    if (lists_word(notation.function_names, name)) return notation.op;
  }
  return std::nullopt;
}

}  // namespace rush
