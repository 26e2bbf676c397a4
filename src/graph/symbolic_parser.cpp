#include "graph/symbolic_parser.h"

#include <algorithm>
#include <limits>

#include "core/check.h"
#include "core/limit_checks.h"
#include "core/parse_number.h"
#include "core/text.h"
#include "graph/symbolic_notation.h"

namespace rush {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_name_character(char c) {
  const bool beyond_ascii = static_cast<unsigned char>(c) >= 0x80;
  return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
         beyond_ascii;
}

// 1 if a tensor of these sizes and strides has neither gaps nor overlaps, else 0: each stride must
// be the product of the sizes whose strides are smaller. Writes to slices are guarded by it.
SymExpr dense_indicator(const std::vector<SymExpr>& sizes_and_strides) {
  using enum SymOp;
  constexpr size_t kMostDimensions = 16;
  const size_t rank = sizes_and_strides.size() / 2;
  check<ValueError>(sizes_and_strides.size() % 2 == 0 && rank <= kMostDimensions,
                    "expected up to {} sizes and as many strides", kMostDimensions);
  const SymExpr* const sizes = sizes_and_strides.data();
  const SymExpr* const strides = sizes + rank;
  std::vector<SymExpr> fits;
  for (size_t dim = 0; dim < rank; ++dim) {
    std::vector<SymExpr> factors;
    for (size_t other = 0; other < rank; ++other) {
      const SymExpr is_inner =
          SymExpr::apply(other < dim ? LessEqual : Less, {strides[other], strides[dim]});
      factors.push_back(SymExpr::apply(Select, {is_inner, sizes[other], 1}));
    }
    const SymExpr has_no_step = SymExpr::apply(rank == 1 ? LessEqual : Equal, {sizes[dim], 1});
    const SymExpr span = SymExpr::apply(Multiply, std::move(factors));
    fits.push_back(SymExpr::apply(Or, {has_no_step, SymExpr::apply(Equal, {strides[dim], span})}));
  }
  return SymExpr::apply(Select, {SymExpr::apply(And, std::move(fits)), 1, 0});
}

std::optional<SymExpr> named_constant(std::string_view name) {
  if (name == "True" || name == "true") return SymExpr::number(true);
  if (name == "False" || name == "false") return SymExpr::number(false);
  if (name == "oo" || name == "int_oo" || name == "inf" || name == "math.inf") {
    return SymExpr::number(std::numeric_limits<double>::infinity());
  }
  return std::nullopt;
}

/// Such a name is safe to print, and cannot pass for one of the symbols that guards use.
SymExpr plain_symbol(const std::string& name) {
  const bool is_plain = std::all_of(name.begin(), name.end(),
                                    [](char c) { return is_name_character(c) && (c & 0x80) == 0; });
  check<ValueError>(is_plain && !name.empty(), "{} is not the name of a symbol",
                    rush::quoted(name));
  return SymExpr::symbol(name);
}

/// A precedence-climbing parser. `token_` is the next token, and empty at the end.
class Parser {
 public:
  Parser(std::string_view text, const InputResolver* resolve) : rest_(text), resolve_(resolve) {
    advance();
  }

  SymExpr parse_whole() {
    SymExpr result = expression();
    if (!token_.empty()) unexpected();
    return result;
  }

 private:
  size_t token_length() const {
    const char first = rest_[0];
    size_t length = 1;
    if (first == '\'' || first == '"') {
      while (length < rest_.size() && rest_[length] != first) {
        length += rest_[length] == '\\' ? 2 : 1;
      }
      check<ValueError>(length < rest_.size(), "a string has no closing quote");
      return length + 1;
    }
    if (is_name_character(first)) {
      const auto continues_number = [&](char c) {
        return is_digit(first) &&
               (c == '.' || ((c == '+' || c == '-') && rest_[length - 1] == 'e'));
      };
      while (length < rest_.size() &&
             (is_name_character(rest_[length]) || continues_number(rest_[length]))) {
        ++length;
      }
      return length;
    }
    for (const std::string_view pair : {"**", "//", "<<", ">>", "<=", ">=", "==", "!="}) {
      if (rest_.starts_with(pair)) return 2;
    }
    return 1;
  }

  /// Moves on, and returns the token that it leaves.
  std::string_view advance() {
    const std::string_view left = token_;
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    token_ = rest_.substr(0, rest_.empty() ? 0 : token_length());
    rest_.remove_prefix(token_.size());
    return left;
  }

  bool accept(std::string_view token) {
    if (token_ != token) return false;
    advance();
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) unexpected();
  }

  [[noreturn]] void unexpected() const {
    check<ValueError>(!token_.empty(), "the expression ends too early");
    fail<ValueError>("unexpected {}", quoted(token_));
  }

  bool at_string() const { return token_.starts_with('\'') || token_.starts_with('"'); }

  std::string string_literal() {
    if (!at_string()) unexpected();
    const std::string_view literal = advance();
    std::string text;
    for (size_t i = 1; i + 1 < literal.size(); ++i) text += literal[literal[i] == '\\' ? ++i : i];
    return text;
  }

  std::string_view name() {
    if (token_.empty() || !is_name_character(token_[0]) || is_digit(token_[0])) unexpected();
    return advance();
  }

  template <typename T>
  static T to_number(std::string_view text) {
    std::optional<T> value;
    if constexpr (std::is_integral_v<T>) {
      value = parse_integer(text);
    } else {
      value = parse_real(text);
    }
    if (!value) fail<ValueError>("{} is not a 64-bit number", quoted(text));
    return *value;
  }

  int64_t integer() {
    const std::string sign = accept("-") ? "-" : "";
    return to_number<int64_t>(sign + std::string(advance()));
  }

  const SymNotation* binary_operator(int min_precedence) const {
    for (const SymNotation& notation : sym_notations()) {
      const bool binary = notation.form == SymForm::Infix || notation.form == SymForm::Comparison;
      if (binary && notation.text == token_ && notation.precedence >= min_precedence) {
        return &notation;
      }
    }
    return nullptr;
  }

  SymExpr expression(int min_precedence = 0) {
    check_limit<ValueError>(Limit::Nesting, ++nesting_, "the expression is too many levels deep");
    SymExpr left = operand();
    while (const SymNotation* notation = binary_operator(min_precedence)) {
      left = notation->form == SymForm::Comparison ? comparisons(left) : infix(left, *notation);
    }
    --nesting_;
    return left;
  }

  SymExpr infix(const SymExpr& left, const SymNotation& notation) {
    advance();
    const int own = notation.precedence;
    if (notation.op == SymOp::Select) {
      const SymExpr condition = expression(own + 1);
      expect("else");
      return SymExpr::apply(SymOp::Select, {condition, left, expression(own)});
    }
    std::vector<SymExpr> operands{left, expression(notation.op == SymOp::Power ? own : own + 1)};
    // A long sum stays one level deep.
    while (takes_operand_count(notation.op, 3) && accept(notation.text)) {
      operands.push_back(expression(own + 1));
    }
    return SymExpr::apply(notation.op, std::move(operands));
  }

  /// In Python `a < b <= c` means `a < b and b <= c`.
  SymExpr comparisons(SymExpr left) {
    const int own = notation_of(SymOp::Equal).precedence;
    std::vector<SymExpr> links;
    while (const SymNotation* notation = binary_operator(own)) {
      advance();
      const SymExpr right = expression(own + 1);
      links.push_back(SymExpr::apply(notation->op, {left, right}));
      left = right;
    }
    return links.size() == 1 ? links[0] : SymExpr::apply(SymOp::And, std::move(links));
  }

  SymExpr operand() {
    if (accept("not")) {
      return SymExpr::apply(SymOp::Not, {expression(notation_of(SymOp::Not).precedence)});
    }
    if (accept("-")) {
      const SymExpr value = expression(notation_of(SymOp::Negate).precedence);
      const SymExpr negated = SymExpr::apply(SymOp::Negate, {value});
      return value.constant() ? SymExpr::number(*negated.evaluate({})) : negated;
    }
    if (accept("(")) {
      const SymExpr inner = expression();
      expect(")");
      return inner;
    }
    if (!token_.empty() && is_digit(token_[0])) {
      const std::string_view digits = advance();
      if (digits.find_first_of(".e") == std::string_view::npos) return to_number<int64_t>(digits);
      return SymExpr::number(to_number<double>(digits));
    }
    std::string word(name());
    if (resolve_ && word == "L") return (*resolve_)(input_reference());
    while (accept(".")) word.append(".").append(name());
    if (accept("(")) return call(word);
    if (const auto constant = named_constant(word)) return *constant;
    check<ValueError>(!resolve_, "{} is not an input", quoted(word));
    return plain_symbol(word);
  }

  /// Parses up to and including the closing parenthesis.
  SymExpr call(const std::string& function) {
    if (function == "Symbol") return skipping_keywords(plain_symbol(string_literal()));
    if (function == "Integer") return skipping_keywords(integer());
    if (function == "Float") {
      return skipping_keywords(SymExpr::number(to_number<double>(string_literal())));
    }
    if (function == "Piecewise") return piecewise();

    std::vector<SymExpr> operands;
    do {
      operands.push_back(expression());
    } while (accept(","));
    expect(")");
    if (function == "TruncToFloat") {
      return SymExpr::apply(SymOp::ToFloat, {SymExpr::apply(SymOp::Truncate, operands)});
    }
    if (function == "IsNonOverlappingAndDenseIndicator") return dense_indicator(operands);
    const std::optional<SymOp> op = find_sym_op(function);
    check<ValueError>(op.has_value(), "the function {} is not supported", quoted(function));
    return SymExpr::apply(*op, std::move(operands));
  }

  /// Keywords such as `positive=True` are sympy's assumptions, which evaluation does not need.
  SymExpr skipping_keywords(SymExpr result) {
    while (accept(",")) {
      name();
      expect("=");
      advance();
    }
    expect(")");
    return result;
  }

  /// Pairs of value and condition. PyTorch always makes the last condition true.
  SymExpr piecewise() {
    std::vector<std::pair<SymExpr, SymExpr>> pieces;
    do {
      accept("ExprCondPair");
      expect("(");
      const SymExpr value = expression();
      expect(",");
      pieces.emplace_back(value, expression());
      expect(")");
    } while (accept(","));
    expect(")");
    check<ValueError>(pieces.back().second == SymExpr::number(true),
                      "Piecewise does not cover every case");
    SymExpr result = pieces.back().first;
    for (size_t i = pieces.size() - 1; i-- > 0;) {
      result = SymExpr::apply(SymOp::Select, {pieces[i].second, pieces[i].first, result});
    }
    return result;
  }

  InputReference input_reference() {
    using Property = InputReference::Property;
    InputReference reference;
    while (reference.property == Property::Value) {
      if (accept("[")) {
        reference.path.push_back(at_string() ? string_literal() : std::to_string(integer()));
        expect("]");
        continue;
      }
      if (!accept(".")) break;
      const std::string_view attribute = name();
      if (!accept("(")) {
        reference.path.emplace_back(attribute);
        continue;
      }
      expect(")");
      if (attribute == "storage_offset") {
        reference.property = Property::StorageOffset;
        break;
      }
      check<ValueError>(attribute == "size" || attribute == "stride",
                        "the method {} is not supported", quoted(attribute));
      reference.property = attribute == "size" ? Property::Size : Property::Stride;
      expect("[");
      reference.dim = integer();
      expect("]");
    }
    check<ValueError>(!reference.path.empty(), "it names no input");
    return reference;
  }

  std::string_view rest_;
  std::string_view token_;
  const InputResolver* resolve_;
  int nesting_ = 0;
};

}  // namespace

SymExpr parse_sym_expr(std::string_view text) { return Parser(text, nullptr).parse_whole(); }

SymExpr parse_guard(std::string_view text, const InputResolver& resolve) {
  return Parser(text, &resolve).parse_whole();
}

}  // namespace rush
