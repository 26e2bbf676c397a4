#include "graph/symbolic.h"

#include <algorithm>

#include "core/check.h"
#include "core/limit_checks.h"
#include "graph/symbolic_notation.h"

namespace rush {
namespace {

std::optional<int64_t> as_integer(const std::optional<Scalar>& value) {
  if (!value || value->isFloatingPoint()) return std::nullopt;
  return value->toLong();
}

}  // namespace

std::optional<int64_t> SymbolValues::find(std::string_view name) const {
  for (const auto& [key, value] : values_) {
    if (key == name) return value;
  }
  return std::nullopt;
}

void SymbolValues::set(std::string_view name, int64_t value) {
  for (auto& entry : values_) {
    if (entry.first == name) {
      entry.second = value;
      return;
    }
  }
  values_.emplace_back(name, value);
}

struct SymExpr::Node {
  enum class Kind : uint8_t { Float, Bool, Symbol, Operation };

  Kind kind = Kind::Operation;
  double number = 0;
  std::string name{};
  SymOp op = SymOp::Add;
  std::vector<SymExpr> operands{};
  int depth = 1;
  int64_t terms = 1;

  bool operator==(const Node&) const = default;
};

SymExpr SymExpr::number(const Scalar& value) {
  if (!value.isFloatingPoint() && !value.isBoolean()) return value.toLong();
  const Node::Kind kind = value.isBoolean() ? Node::Kind::Bool : Node::Kind::Float;
  return SymExpr(std::make_shared<const Node>(Node{.kind = kind, .number = value.toDouble()}));
}

SymExpr SymExpr::symbol(std::string name) {
  return SymExpr(
      std::make_shared<const Node>(Node{.kind = Node::Kind::Symbol, .name = std::move(name)}));
}

SymExpr SymExpr::apply(SymOp op, std::vector<SymExpr> operands) {
  check<ValueError>(takes_operand_count(op, operands.size()), "\"{}\" cannot take {} operands",
                    notation_of(op).text, operands.size());
  Node node{.op = op, .operands = std::move(operands)};
  for (const SymExpr& operand : node.operands) {
    node.depth = std::max(node.depth, 1 + (operand.node_ ? operand.node_->depth : 1));
    node.terms += operand.node_ ? operand.node_->terms : 1;
  }
  // Everything that walks an expression recurses, and an operand may be shared, so both the depth
  // and the size of the unfolded tree are bounded. Real expressions have tens of terms.
  check_limit<ValueError>(Limit::Nesting, node.depth, "the expression is too many levels deep");
  check_limit<ValueError>(Limit::ExpressionTerms, node.terms, "the expression has too many terms");
  return SymExpr(std::make_shared<const Node>(std::move(node)));
}

std::optional<std::string_view> SymExpr::symbol_name() const {
  if (!node_ || node_->kind != Node::Kind::Symbol) return std::nullopt;
  return node_->name;
}

std::vector<std::string> SymExpr::symbols() const {
  if (!node_) return {};
  if (node_->kind == Node::Kind::Symbol) return {node_->name};
  std::vector<std::string> names;
  for (const SymExpr& operand : node_->operands) {
    for (std::string& name : operand.symbols()) {
      if (std::find(names.begin(), names.end(), name) == names.end()) {
        names.push_back(std::move(name));
      }
    }
  }
  return names;
}

std::optional<Scalar> SymExpr::evaluate(const SymbolValues& values) const {
  if (!node_) return Scalar(integer_);
  switch (node_->kind) {
    case Node::Kind::Float:
      return Scalar(node_->number);
    case Node::Kind::Bool:
      return Scalar(node_->number != 0);
    case Node::Kind::Symbol:
      if (const auto value = values.find(node_->name)) return Scalar(*value);
      return std::nullopt;
    case Node::Kind::Operation:
      break;
  }
  const SymOp op = node_->op;
  std::vector<Scalar> operands;
  operands.reserve(node_->operands.size());
  for (const SymExpr& operand : node_->operands) {
    const std::optional<Scalar> value = operand.evaluate(values);
    if (!value) return std::nullopt;
    // As in Python, what is not needed is not evaluated: `n != 0 and 8 // n > 1` is safe.
    if (op == SymOp::Select) return node_->operands[value->toBool() ? 1 : 2].evaluate(values);
    if (op == SymOp::And && !value->toBool()) return value;
    if (op == SymOp::Or && value->toBool()) return value;
    operands.push_back(*value);
  }
  return compute(op, operands);
}

bool SymExpr::solve(int64_t value, SymbolValues& values) const {
  std::vector<std::string> unbound = symbols();
  std::erase_if(unbound, [&](const std::string& name) { return values.find(name).has_value(); });
  if (unbound.empty()) return as_integer(evaluate(values)) == value;
  if (unbound.size() > 1) return false;

  SymbolValues trial = values;
  const auto value_at = [&](int64_t point) {
    trial.set(unbound[0], point);
    return as_integer(evaluate(trial));
  };
  // Two points give the line. Substituting back rejects a remainder, and any other curve.
  const std::optional<int64_t> at_one = value_at(1);
  const std::optional<int64_t> at_two = value_at(2);
  if (!at_one || !at_two || *at_one == *at_two) return false;
  const __int128_t solution = 1 + (__int128_t{value} - *at_one) / (__int128_t{*at_two} - *at_one);
  const auto narrowed = static_cast<int64_t>(solution);
  if (narrowed != solution || value_at(narrowed) != value) return false;
  // A staircase such as s // 2 can pass that test, but has other solutions too.
  for (const int64_t step : {-1, 1}) {
    int64_t neighbour = 0;
    if (__builtin_add_overflow(narrowed, step, &neighbour)) return false;
    if (neighbour > 0 && value_at(neighbour) == value) return false;
  }
  values.set(unbound[0], narrowed);
  return true;
}

std::string SymExpr::str() const { return str_within(0); }

std::string SymExpr::str_within(int precedence) const {
  const auto enclosed = [&](int own, const std::string& text) {
    return own < precedence ? "(" + text + ")" : text;
  };
  const auto signed_number = [&](const std::string& text) {
    return text.starts_with('-') ? enclosed(notation_of(SymOp::Negate).precedence, text) : text;
  };
  if (!node_) return signed_number(std::to_string(integer_));
  if (node_->kind == Node::Kind::Symbol) return node_->name;
  if (node_->kind == Node::Kind::Bool) return node_->number != 0 ? "True" : "False";
  if (node_->kind == Node::Kind::Float) {
    const std::string text = fmt::format("{}", node_->number);
    return signed_number(text.find_first_of(".en") == std::string::npos ? text + ".0" : text);
  }

  const SymNotation& notation = notation_of(node_->op);
  const std::vector<SymExpr>& operands = node_->operands;
  const int own = notation.precedence;
  if (node_->op == SymOp::Select) {
    return enclosed(own, operands[1].str_within(own + 1) + " if " +
                             operands[0].str_within(own + 1) + " else " + operands[2].str());
  }
  std::string text;
  switch (notation.form) {
    case SymForm::Function:
      for (const SymExpr& operand : operands) text += (text.empty() ? "" : ", ") + operand.str();
      return fmt::format("{}({})", notation.text, text);
    case SymForm::Prefix:
      text = fmt::format("{}{}{}", notation.text, node_->op == SymOp::Not ? " " : "",
                         operands[0].str_within(own));
      break;
    case SymForm::Infix:
    case SymForm::Comparison: {
      const bool groups_leftwards = notation.form == SymForm::Infix && node_->op != SymOp::Power;
      const char* space = node_->op == SymOp::Multiply || node_->op == SymOp::Power ? "" : " ";
      text = operands[0].str_within(groups_leftwards ? own : own + 1);
      for (const SymExpr& operand : std::span(operands).subspan(1)) {
        text += fmt::format("{0}{1}{0}{2}", space, notation.text, operand.str_within(own + 1));
      }
    }
  }
  return enclosed(own, text);
}

bool SymExpr::operator==(const SymExpr& other) const {
  if (node_ == other.node_) return integer_ == other.integer_;
  return node_ && other.node_ && *node_ == *other.node_;
}

std::string size_symbol(int64_t input_index, int64_t dim) {
  return fmt::format("inputs[{}].size({})", input_index, dim);
}

std::string stride_symbol(int64_t input_index, int64_t dim) {
  return fmt::format("inputs[{}].stride({})", input_index, dim);
}

std::string value_symbol(int64_t input_index) { return fmt::format("inputs[{}]", input_index); }

}  // namespace rush
