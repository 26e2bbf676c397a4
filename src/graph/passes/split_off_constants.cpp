#include "graph/constants.h"
#include "graph/passes/passes.h"

namespace rush {

Graph split_off_constants(Graph& graph) {
  const Aliases aliases(graph);
  Constants constants(graph, aliases);
  Graph recipe{.values = graph.values, .weights = graph.weights};
  std::vector<Node> remaining;
  for (Node& node : graph.nodes) {
    (constants.add(node) ? recipe.nodes : remaining).push_back(std::move(node));
  }
  graph.nodes = std::move(remaining);

  // Written weights are not constant, but pass through the recipe all the same.
  std::vector<bool> awaits_slot(graph.values.size());
  for (size_t value = 0; value < graph.values.size(); ++value) {
    awaits_slot[value] = constants.contains(static_cast<ValueId>(value));
  }
  for (const ValueId weight : graph.weights) awaits_slot[weight] = true;

  graph.weights.clear();
  const auto give_slot = [&](ValueId value) {
    if (!awaits_slot[value]) return;
    awaits_slot[value] = false;
    graph.weights.push_back(value);
    recipe.outputs.push_back(Operand::of_value(value));
  };
  for (const Node& node : graph.nodes) for_each_use(node, give_slot);
  for (const Operand& output : graph.outputs) for_each_use(output, give_slot);
  return recipe;
}

}  // namespace rush
