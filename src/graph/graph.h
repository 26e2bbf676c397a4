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
  /// For a weight, or an input of a nested graph, an earlier one with the same storage.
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

struct Graph;

/// The nested graphs of a node, as graph/control_flow.h describes them.
struct ControlFlow {
  /// What the bodies do with one of the node's inputs.
  struct Use {
    bool writes = false;
    bool observes_strides = false;
  };

  std::vector<Graph> bodies;
  /// How many of the first inputs a loop carries, and how many after those it takes row by row.
  size_t carried = 0;
  size_t sliced = 0;
  /// Set by `summarise_bodies`, so that an analysis need not descend.
  std::vector<Use> uses;
  bool has_effects = false;
};

/// The autocast regions that a node lies in, until `apply_autocast` has put in the casts.
struct AutocastState {
  /// The half type of the innermost region for the CPU, if that is on.
  std::optional<ScalarType> on_cpu;
  bool elsewhere = false;
};

/// What the regions that a node lay in set, of the modes that a caller may have set otherwise.
struct RegionModes {
  std::optional<bool> grad_enabled;
  bool sets_autocast = false;
};

struct Node {
  const Operator* op = nullptr;
  /// One for each argument of the schema, with defaults filled in, or for each input of the bodies.
  std::vector<Operand> inputs;
  /// One for each result, or for each tensor of a result that is a list.
  std::vector<ValueId> outputs;
  /// What errors call it.
  std::string name;
  ControlFlow control;
  AutocastState autocast;
  /// Only a run with gradients needs them.
  RegionModes modes;

  bool has_bodies() const { return !control.bodies.empty(); }
  /// False if a user gave the operator a kernel, as no pass then knows what it computes.
  bool is(std::string_view full_name) const {
    return op->full_name() == full_name && !has_user_kernel(*op);
  }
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

/// Calls `visit` on a graph, and then on all that are nested in it.
template <class AnyGraph, class Visit>
void for_each_graph(AnyGraph& graph, const Visit& visit) {
  visit(graph);
  for (auto& node : graph.nodes) {
    for (auto& body : node.control.bodies) for_each_graph(body, visit);
  }
}

}  // namespace rush
