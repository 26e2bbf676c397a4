#include "runtime/trace_nodes.h"

#include "io/pt2.h"
#include "runtime/executable.h"
#include "runtime/load_checks.h"
#include "runtime/plain_modes.h"
#include "runtime/weights.h"

namespace rush {

Stack trace_nodes(ExportedProgram program, ArrayRef<TensorBase> inputs,
                  const std::function<void(const NodeReport&)>& report) {
  const PlainModes modes;
  check_program(program, {});
  const InputChecks checks(program);
  const Stack prepared = checks.prepare(inputs, kCPU);
  checks.check_sizes(prepared);
  Graph& graph = program.graph;
  adapt_graph(graph, kCPU);
  // The graph may write to them, and the file is mapped read-only.
  Stack weights;
  for (const Weight& weight : program.weights) weights.emplace_back(weight.tensor);
  copy_out_of_file(weights, program);

  const auto observe = [&](const Node& node, const Stack& /*arguments*/, const Stack& results) {
    NodeReport described{node.name, python_name(*node.op), {}};
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i] == kNoValue) continue;
      described.results.emplace_back(graph.values[node.outputs[i]].name, results[i]);
    }
    report(described);
  };
  return interpret(graph, prepared, weights, {.observe = observe});
}

}  // namespace rush
