#include <unordered_set>

#include "graph/passes/passes.h"
#include "graph/rewriter.h"

namespace rush {
namespace {

void replace_output(Graph& graph, Operand& output, Node node, ValueInfo info) {
  node.name = info.name;
  info.number.reset();
  info.shares_storage_with = kNoValue;
  node.outputs = {graph.add_value(std::move(info))};
  output = Operand::of_value(node.outputs[0]);
  graph.nodes.push_back(std::move(node));
}

void clone_output(Graph& graph, Operand& output) {
  replace_output(graph, output, make_node("aten::clone", {output}), graph.values[output.value]);
}

}  // namespace

void own_outputs(Graph& graph) {
  const Aliases aliases(graph);
  for (Operand& output : graph.outputs) {
    if (output.is_none()) continue;
    const ValueInfo info = output.is_value()
                               ? graph.values[output.value]
                               : ValueInfo{.dtype = output.literal.to_scalar().type()};
    if (output.is_literal() || info.number) {
      replace_output(graph, output, make_node("aten::scalar_tensor", {output, literal(info.dtype)}),
                     info);
    } else if (aliases.may_be_weight(output.value)) {
      clone_output(graph, output);
    }
  }
}

void separate_outputs(Graph& body) {
  const Aliases aliases(body);
  std::unordered_set<ValueId> groups;
  for (Operand& output : body.outputs) {
    if (!output.is_value() || body.values[output.value].number) continue;
    const bool is_first = groups.insert(aliases.group_of(output.value)).second;
    if (!is_first || aliases.may_be_input(output.value)) clone_output(body, output);
  }
}

}  // namespace rush
