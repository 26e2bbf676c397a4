#include <algorithm>

#include "graph/aliases.h"
#include "graph/passes/passes.h"

namespace rush {

void remove_dead_code(Graph& graph) {
  std::vector<bool> needed(graph.values.size());
  const auto need = [&](ValueId value) { needed[value] = true; };
  const auto is_needed = [&](ValueId value) { return value != kNoValue && needed[value]; };
  for (const Operand& output : graph.outputs) for_each_use(output, need);

  std::vector<Node> kept;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (has_effects(*node) || std::any_of(node->outputs.begin(), node->outputs.end(), is_needed)) {
      for_each_use(*node, need);
      kept.push_back(std::move(*node));
    }
  }
  std::reverse(kept.begin(), kept.end());
  graph.nodes = std::move(kept);
}

}  // namespace rush
