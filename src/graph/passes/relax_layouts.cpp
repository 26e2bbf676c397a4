#include "core/shape.h"
#include "graph/passes/passes.h"
#include "graph/rewriter.h"

namespace rush {
namespace {

// The order of dimensions at export, unless the tensor had gaps or overlaps.
std::optional<DimVector> exported_order(const ValueInfo& info) {
  if (!info.has_example() || info.sizes.size() < 2) return std::nullopt;
  DimVector order = dim_order_of(info.example_sizes, info.example_strides);
  if (!is_dense_in_order(info.example_sizes, info.example_strides, order)) return std::nullopt;
  return order;
}

// Returns the value that now stands for `value`, and appends the node that defines it, if any.
ValueId restore_layout(Graph& graph, ValueId value, std::vector<Node>& nodes) {
  const std::optional<DimVector> order = exported_order(graph.values[value]);
  if (!order) return value;
  Node node =
      make_node("rush::_in_dim_order", {Operand::of_value(value), literal(IntArrayRef(*order))});
  node.name = graph.values[value].name;
  node.outputs = {graph.add_value(graph.values[value])};
  graph.values.back().shares_storage_with = kNoValue;
  return nodes.emplace_back(std::move(node)).outputs[0];
}

// Where nothing is written, a copy serves as well as a view.
void allow_copy(Node& node) {
  if (node.is("aten::view") || node.is("aten::_unsafe_view"))
    node.op = &get_operator("aten::reshape");
  if (node.is("aten::view_as")) node.op = &get_operator("aten::reshape_as");
}

}  // namespace

void relax_layouts(Graph& graph) {
  const Aliases aliases(graph);
  // With a write, it also matters whether `reshape` or `contiguous` copies.
  const auto is_observed = [&](ValueId value) {
    return aliases.is_written(value) || aliases.is_observed(value);
  };

  std::vector<ValueId> stand_ins(graph.values.size(), kNoValue);
  const auto use_stand_in = [&](ValueId& value) {
    if (stand_ins[value] != kNoValue) value = stand_ins[value];
  };
  std::vector<Node> nodes;
  for (Node& node : graph.nodes) {
    if (!aliases.touches_written(node)) allow_copy(node);
    for_each_use(node, use_stand_in);
    // A user's kernel may count on the layouts that it was exported with.
    for (size_t i = 0; i < node.inputs.size() && has_user_kernel(*node.op); ++i) {
      if (writes_argument(node, i) || node.op->schema().arguments[i].alias_set != 0) continue;
      for_each_use(node.inputs[i],
                   [&](ValueId& value) { value = restore_layout(graph, value, nodes); });
    }
    nodes.push_back(node);
    // Views follow from their base, so only new storages need restoring.
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      const ValueId output = node.outputs[i];
      if (output == kNoValue || aliased_operand(node, i) != nullptr || !is_observed(output))
        continue;
      stand_ins[output] = restore_layout(graph, output, nodes);
    }
  }
  for (Operand& output : graph.outputs) {
    if (!output.is_value()) continue;
    ValueId& stand_in = stand_ins[output.value];
    if (stand_in == kNoValue) stand_in = restore_layout(graph, output.value, nodes);
    output.value = stand_in;
  }
  graph.nodes = std::move(nodes);
}

}  // namespace rush
