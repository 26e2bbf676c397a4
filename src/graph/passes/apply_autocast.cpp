#include <algorithm>

#include <rushlight/error.h>

#include "graph/aliases.h"
#include "graph/examples.h"
#include "graph/passes/passes.h"
#include "graph/rewriter.h"
#include "ops/autocast/policy.h"

namespace rush {
namespace {

std::vector<ScalarType> tensor_dtypes(const Graph& graph, const Node& node) {
  std::vector<ScalarType> dtypes;
  for_each_use(node, [&](ValueId value) {
    if (!graph.values[value].number) dtypes.push_back(graph.values[value].dtype);
  });
  return dtypes;
}

// An operator with no policy of its own may be made of some that have one, as `einsum` is. The
// dtype that export recorded then differs from what the call gives without autocast.
std::optional<ScalarType> dtype_by_record(const Graph& graph, const Node& node) {
  if (node.outputs.empty() || node.outputs[0] == kNoValue) return std::nullopt;
  if (node.op->schema().writes_arguments() || has_user_kernel(*node.op)) return std::nullopt;
  const ValueInfo& result = graph.values[node.outputs[0]];
  const std::vector<ScalarType> given = tensor_dtypes(graph, node);
  const auto differs = [&](ScalarType dtype) {
    return is_autocast_dtype(dtype) && dtype != result.dtype;
  };
  if (result.number || !is_autocast_dtype(result.dtype) ||
      std::none_of(given.begin(), given.end(), differs)) {
    return std::nullopt;
  }
  const std::optional<Stack> arguments = example_arguments(graph, node);
  if (!arguments) {
    // Only conversions and norms give a narrow result from a wide argument of their own accord.
    const bool explains_itself = node.op->schema().find_argument("dtype") ||
                                 node.op->traits.may_alias || node.op->traits.pointwise ||
                                 node.op->short_name().ends_with("norm");
    return explains_itself ? std::nullopt : std::optional(result.dtype);
  }
  try {
    const Stack plain = node.op->call(*arguments);
    const ArrayRef<TensorBase> first = plain.at(0).tensors();
    if (first.empty() || first.front().dtype() == result.dtype) return std::nullopt;
  } catch (const NotImplementedError&) {
    return std::nullopt;  // It needs data.
  } catch (const Error&) {
    // It refuses the mixed dtypes.
  }
  return result.dtype;
}

std::optional<ScalarType> dtype_to_run_in(const Graph& graph, const Node& node) {
  const auto [on_cpu, elsewhere] = node.autocast;
  if (node.has_bodies() || (!on_cpu && !elsewhere)) return std::nullopt;
  const AutocastPolicy policy = on_cpu ? cpu_autocast_policy(*node.op) : AutocastPolicy::None;
  if (policy == AutocastPolicy::None) return dtype_by_record(graph, node);
  return autocast_dtype(policy, *on_cpu, tensor_dtypes(graph, node));
}

}  // namespace

void apply_autocast(Graph& graph) {
  std::vector<Node> nodes;
  for (Node& node : graph.nodes) {
    for (Graph& body : node.control.bodies) apply_autocast(body);
    const std::optional<ScalarType> dtype = dtype_to_run_in(graph, node);
    for_each_use(node, [&](ValueId& value) {
      if (!dtype) return;
      ValueInfo info = graph.values[value];
      if (info.number || info.dtype == *dtype || !is_autocast_dtype(info.dtype)) return;
      Node& cast = nodes.emplace_back(
          make_node("aten::_to_copy", {Operand::of_value(value), literal(*dtype)}));
      cast.name = "autocast for " + node.name;
      cast.modes = node.modes;
      info.name = cast.name;
      info.dtype = *dtype;
      info.shares_storage_with = kNoValue;
      value = graph.add_value(std::move(info));
      cast.outputs = {value};
    });
    node.autocast = {};
    nodes.push_back(std::move(node));
  }
  graph.nodes = std::move(nodes);
}

}  // namespace rush
