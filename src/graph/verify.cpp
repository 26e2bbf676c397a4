#include "graph/verify.h"

#include <algorithm>

#include "core/check.h"
#include "graph/control_flow.h"
#include "graph/interpreter.h"

namespace rush {
namespace {

void check_schema_fits(const Node& node) {
  const Schema& schema = node.op->schema();
  check(node.inputs.size() == schema.arguments.size(), "{} takes {} arguments, but has {}",
        schema.name, schema.arguments.size(), node.inputs.size());
  const bool returns_list = std::any_of(schema.returns.begin(), schema.returns.end(),
                                        [](const Argument& result) { return result.type.is_list; });
  check(returns_list || node.outputs.size() == schema.returns.size(),
        "{} gives {} results, but has {}", schema.name, schema.returns.size(), node.outputs.size());
}

}  // namespace

void verify(const Graph& graph) {
  std::vector<bool> defined(graph.values.size());
  const auto exists = [&](ValueId value) { return static_cast<size_t>(value) < defined.size(); };
  const auto define = [&](ValueId value) {
    check(exists(value) && !defined[value], "value {} is unknown or defined twice", value);
    defined[value] = true;
  };
  const auto use = [&](ValueId value) {
    check(exists(value) && defined[value], "value {} is used before it is defined", value);
  };

  for (const ValueId value : graph.inputs) define(value);
  for (const ValueId value : graph.weights) define(value);
  for (const Node& node : graph.nodes) {
    try {
      for (const Graph& body : node.control.bodies) verify(body);
      node.has_bodies() ? check_bodies_fit(node) : check_schema_fits(node);
      for_each_use(node, use);
      for (const ValueId value : node.outputs) {
        if (value != kNoValue) define(value);
      }
    } catch (Error& error) {
      add_node_context(error, node.name);
      throw;
    }
  }
  for (const Operand& output : graph.outputs) for_each_use(output, use);
}

}  // namespace rush
