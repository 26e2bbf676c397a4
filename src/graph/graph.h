#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dispatch/operator.h"
#include "graph/symbolic.h"

namespace rush {

/// An index into `Graph::values`.
using ValueId = int32_t;
/// Stands for a result that nothing uses.
inline constexpr ValueId kNoValue = -1;

/// What the export recorded of a tensor or a number.
struct ValueInfo {
  std::string name;
  /// For a number, `kBool`, `kLong` or `kDouble`.
  ScalarType dtype = ScalarType::Undefined;
  /// Set for a number, to what it is in terms of the symbols.
  std::optional<SymExpr> number;
  std::vector<SymExpr> sizes;
  /// The sizes and strides at the example inputs. Both are empty if they depend on data.
  DimVector example_sizes;
  DimVector example_strides;
  /// For a weight, an earlier one with the same storage.
  ValueId shares_storage_with = kNoValue;

  bool has_example() const { return !number && example_strides.size() == sizes.size(); }
};

/// An argument of a node, or an output of the graph.
struct Operand {
  enum class Kind : uint8_t { Literal, Value, List };

  Kind kind = Kind::Literal;
  IValue literal;
  ValueId value = kNoValue;
  /// Literals and values: tensors and Nones, or numbers. A list of literals alone is a literal.
  std::vector<Operand> items;

  static Operand of_literal(IValue literal) {
    return {Kind::Literal, std::move(literal), kNoValue, {}};
  }
  static Operand of_value(ValueId value) { return {Kind::Value, {}, value, {}}; }
  static Operand of_list(std::vector<Operand> items) {
    return {Kind::List, {}, kNoValue, std::move(items)};
  }

  bool is_literal() const { return kind == Kind::Literal; }
  bool is_value() const { return kind == Kind::Value; }
  bool is_none() const { return is_literal() && literal.is_none(); }
};

struct Node {
  const Operator* op = nullptr;
  /// One for each argument of the schema, with defaults filled in.
  std::vector<Operand> inputs;
  /// One for each result, or for each tensor of a result that is a list.
  std::vector<ValueId> outputs;
  /// What errors call it.
  std::string name;

  bool is(std::string_view full_name) const { return op->full_name() == full_name; }
  /// By the schema's name for it, which must exist.
  Operand& input(std::string_view argument) {
    return inputs[op->schema().find_argument(argument).value()];
  }
  const Operand& input(std::string_view argument) const {
    return inputs[op->schema().find_argument(argument).value()];
  }
};

/// Calls of operators in the order in which they run. Each value is defined once, before its uses:
/// as an input, as a weight, or by a node. In-place operators still write through to aliases.
struct Graph {
  std::vector<ValueInfo> values;
  std::vector<ValueId> inputs;
  /// The value that each slot of a weight set feeds.
  std::vector<ValueId> weights;
  std::vector<Node> nodes;
  std::vector<Operand> outputs;

  ValueId add_value(ValueInfo info) {
    values.push_back(std::move(info));
    return static_cast<ValueId>(values.size() - 1);
  }
};

/// Calls `visit` on each `ValueId` in an operand or node, by reference.
template <class OperandOrNode, class Visit>
void for_each_use(OperandOrNode& user, const Visit& visit) {
  if constexpr (requires { user.inputs; }) {
    for (auto& operand : user.inputs) for_each_use(operand, visit);
  } else {
    if (user.is_value()) visit(user.value);
    for (auto& item : user.items) for_each_use(item, visit);
  }
}

}  // namespace rush
