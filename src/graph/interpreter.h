#pragma once

#include <functional>

#include <rushlight/detail/function_ref.h>
#include <rushlight/error.h>

#include "graph/graph.h"

namespace rush {

/// Consecutive nodes of a graph, with what they take and give. It owns nothing.
struct Section {
  ArrayRef<Node> nodes;
  ArrayRef<ValueId> inputs;
  ArrayRef<ValueId> weights;
  ArrayRef<Operand> outputs;

  Section(const Graph& graph) : Section(graph.nodes, graph.inputs, graph.weights, graph.outputs) {}
  Section(ArrayRef<Node> all_nodes, ArrayRef<ValueId> all_inputs, ArrayRef<ValueId> all_weights,
          ArrayRef<Operand> all_outputs)
      : nodes(all_nodes), inputs(all_inputs), weights(all_weights), outputs(all_outputs) {}
};

struct InterpreterHooks {
  /// Sees each node once it has run. `results` has one value for each of the node's outputs.
  std::function<void(const Node& node, const Stack& arguments, const Stack& results)> observe{};
  /// Runs nested graphs. Without it they are interpreted, unobserved.
  std::function<Stack(const Graph& body, const Stack& inputs)> run_body{};
  /// Whether each node runs in its `RegionModes`.
  bool follows_regions = false;
};

/// Runs the nodes one by one through the dispatcher, and frees each value after its last use.
Stack interpret(const Section& section, const Stack& inputs, const Stack& weights,
                const InterpreterHooks& hooks = {});

/// The operands' values, given those of the graph's.
Stack evaluate(ArrayRef<Operand> operands, detail::FunctionRef<IValue(ValueId)> value_of);

/// Says in `error` which node it came from.
void add_node_context(Error& error, std::string_view node_name);

}  // namespace rush
