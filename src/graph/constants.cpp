#include "graph/constants.h"

#include <algorithm>

namespace rush {

Constants::Constants(const Graph& graph, const Aliases& aliases)
    : aliases_(aliases), constant_(graph.values.size()) {
  for (const ValueId weight : graph.weights) constant_[weight] = !aliases.is_written(weight);
}

bool Constants::add(const Node& node) {
  const bool constant = !has_effects(node) && !aliases_.touches_written(node) &&
                        std::all_of(node.inputs.begin(), node.inputs.end(),
                                    [&](const Operand& input) { return contains(input); });
  for (const ValueId output : node.outputs) {
    if (output == kNoValue) continue;
    constant_.resize(std::max<size_t>(constant_.size(), output + 1));
    constant_[output] = constant;
  }
  return constant;
}

bool Constants::contains(const Operand& operand) const {
  bool all = true;
  for_each_use(operand, [&](ValueId value) { all &= contains(value); });
  return all;
}

}  // namespace rush
