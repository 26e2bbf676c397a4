#include "graph/passes/passes.h"
#include "graph/rewriter.h"

namespace rush {

void own_outputs(Graph& graph) {
  const Aliases aliases(graph);
  for (Operand& output : graph.outputs) {
    if (output.is_none()) continue;
    ValueInfo info = output.is_value() ? graph.values[output.value]
                                       : ValueInfo{.dtype = output.literal.to_scalar().type()};
    Node node;
    if (output.is_literal() || info.number) {
      node = make_node("aten::scalar_tensor", {output, literal(info.dtype)});
    } else if (aliases.may_be_weight(output.value)) {
      node = make_node("aten::clone", {output});
    } else {
      continue;
    }
    node.name = info.name;
    info.number.reset();
    info.shares_storage_with = kNoValue;
    node.outputs = {graph.add_value(std::move(info))};
    output = Operand::of_value(node.outputs[0]);
    graph.nodes.push_back(std::move(node));
  }
}

}  // namespace rush
