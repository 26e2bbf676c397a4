#include <algorithm>
#include <unordered_map>

#include "graph/constants.h"
#include "graph/control_flow.h"
#include "graph/passes/passes.h"
#include "graph/passes/pipeline.h"

namespace rush {
namespace {

// The first input that every call of a body shares. A condition's predicate is not among them.
size_t first_shared(const Node& node) {
  return node.op == &kCond ? 1 : node.control.carried + node.control.sliced;
}

// Tells the body what only the caller knows: which inputs are constant, and which share memory.
void describe_inputs(Graph& body, const Node& node, const Aliases& aliases,
                     const Constants& constants) {
  std::unordered_map<ValueId, ValueId> first_in_group;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (!node.inputs[i].is_value()) continue;
    const ValueId outer = node.inputs[i].value;
    const ValueId inner = body.inputs[i];
    const ValueId first = first_in_group.try_emplace(aliases.group_of(outer), inner).first->second;
    if (first != inner) body.values[inner].shares_storage_with = first;
    if (i >= first_shared(node) && constants.contains(outer)) body.weights.push_back(inner);
  }
}

class BodyOptimiser {
 public:
  BodyOptimiser(Graph& graph, const LoadOptions& options)
      : graph_(graph), options_(options), aliases_(graph), constants_(graph, aliases_) {}

  void run() {
    for (Node& node : graph_.nodes) {
      for (Graph& body : node.control.bodies) optimise_body(node, body);
      if (node.has_bodies()) {
        drop_unused_inputs(node);
        summarise_bodies(node);
      }
      keep(std::move(node));
    }
    graph_.nodes = std::move(nodes_);
  }

 private:
  void keep(Node node) {
    constants_.add(node);
    nodes_.push_back(std::move(node));
  }

  void optimise_body(Node& node, Graph& body) {
    describe_inputs(body, node, aliases_, constants_);
    optimise(body, options_);
    Graph recipe = split_off_constants(body);
    const std::vector<ValueId> folded = std::exchange(body.weights, {});

    std::unordered_map<ValueId, ValueId> outer;
    for (size_t i = 0; i < body.inputs.size(); ++i) outer[body.inputs[i]] = node.inputs[i].value;
    hoist(std::move(recipe), outer);
    for (const ValueId value : folded) {
      if (std::find(body.inputs.begin(), body.inputs.end(), value) != body.inputs.end()) continue;
      node.inputs.push_back(Operand::of_value(outer.at(value)));
      for (Graph& each : node.control.bodies) {
        each.inputs.push_back(&each == &body ? value : each.add_value(body.values[value]));
      }
    }
    separate_outputs(body);
  }

  // Moves a body's constant nodes out in front of its caller. `outer` renames the body's values.
  void hoist(Graph recipe, std::unordered_map<ValueId, ValueId>& outer) {
    for (Node& node : recipe.nodes) {
      for_each_use(node, [&](ValueId& value) { value = outer.at(value); });
      for (ValueId& output : node.outputs) {
        if (output == kNoValue) continue;
        const ValueId renamed = graph_.add_value(recipe.values[output]);
        outer[output] = renamed;
        output = renamed;
      }
      keep(std::move(node));
    }
  }

  // A weight that was packed is then needed no more.
  static void drop_unused_inputs(Node& node) {
    std::vector<bool> needed(node.inputs.size());
    for (const Graph& body : node.control.bodies) {
      std::vector<bool> used(body.values.size());
      const auto use = [&](ValueId value) { used[value] = true; };
      for (const Node& inner : body.nodes) for_each_use(inner, use);
      for (const Operand& output : body.outputs) for_each_use(output, use);
      for (size_t i = 0; i < needed.size(); ++i) needed[i] = needed[i] || used[body.inputs[i]];
    }
    for (size_t i = needed.size(); i-- > first_shared(node);) {
      if (needed[i]) continue;
      const auto place = static_cast<ptrdiff_t>(i);
      node.inputs.erase(node.inputs.begin() + place);
      for (Graph& body : node.control.bodies) body.inputs.erase(body.inputs.begin() + place);
    }
  }

  Graph& graph_;
  const LoadOptions& options_;
  const Aliases aliases_;
  Constants constants_;
  std::vector<Node> nodes_;
};

}  // namespace

void optimise_bodies(Graph& graph, const LoadOptions& options) {
  BodyOptimiser(graph, options).run();
}

}  // namespace rush
