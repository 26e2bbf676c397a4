#include "graph/constants.h"

#include <algorithm>

#include "graph/control_flow.h"

namespace rush {
namespace {

// Such a node is left to runs, which can be cancelled.
bool may_never_end(const Node& node) {
  return node.op == &kWhileLoop || std::ranges::any_of(node.control.bodies, [](const Graph& body) {
           return std::ranges::any_of(body.nodes, may_never_end);
         });
}

}  // namespace

Constants::Constants(const Graph& graph, const Aliases& aliases)
    : aliases_(aliases), constant_(graph.values.size()) {
  for (const ValueId weight : graph.weights) constant_[weight] = !aliases.is_written(weight);
}

bool Constants::add(const Node& node) {
  const bool constant = !has_effects(node) && !may_never_end(node) &&
                        !aliases_.touches_written(node) &&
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
