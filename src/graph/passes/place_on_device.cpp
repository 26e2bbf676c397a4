#include <algorithm>

#include "graph/passes/passes.h"

namespace rush {
namespace {

// With no tensor to follow, it would make a CPU tensor.
bool is_factory(const Schema& schema) {
  return std::none_of(schema.arguments.begin(), schema.arguments.end(), [](const Argument& each) {
    return each.type.base == ArgumentType::Base::Tensor;
  });
}

void place_node(Node& node, Device device) {
  for (Operand& operand : node.inputs) {
    if (operand.literal.kind() == IValue::Kind::Device) operand.literal = device;
  }
  if (device.is_cpu() || node.has_bodies() || !is_factory(node.op->schema())) return;
  const std::vector<Argument>& arguments = node.op->schema().arguments;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].type.base == ArgumentType::Base::Device) node.inputs[i].literal = device;
  }
}

}  // namespace

void place_on_device(Graph& graph, Device device) {
  for_each_graph(graph, [&](Graph& each) {
    for (Node& node : each.nodes) place_node(node, device);
  });
}

}  // namespace rush
