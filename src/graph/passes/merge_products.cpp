#include <algorithm>

#include "graph/passes/constant_layers.h"
#include "graph/passes/transformer_passes.h"

namespace rush {
namespace {

// Layers with one input, and no other layer among them: so no result lives much longer than it did.
struct Group {
  std::vector<LinearLayer> layers;
  std::vector<ValueId> results;
};

class GroupFinder {
 public:
  explicit GroupFinder(Graph& graph)
      : graph_(graph), rewriter_(graph), has_epilogue_(graph.values.size()) {}

  std::vector<Group> find() {
    find_epilogues();
    rewriter_.run([&](Node& node) {
      const std::optional<LinearLayer> layer = as_linear_layer(rewriter_, &node);
      if (layer) visit(*layer, result_of(node).value);
      return false;
    });
    std::erase_if(groups_, [](const Group& group) { return group.layers.size() < 2; });
    return std::move(groups_);
  }

 private:
  // A layer is better left alone if its one user could be its epilogue. A gate is the exception:
  // the pass that multiplies by it can apply its activation as well.
  void find_epilogues() {
    std::vector<const Node*> users(graph_.values.size());
    for (const Node& node : graph_.nodes) {
      for_each_use(node, [&](ValueId value) { users[value] = &node; });
    }
    const auto sole_user = [&](const Operand& operand) {
      return rewriter_.uses_of(operand) == 1 ? users[operand.value] : nullptr;
    };
    const auto multiplies = [](const Node* node) {
      return operands_of(node, Arithmetic::Multiply).has_value();
    };
    for (const Node& node : graph_.nodes) {
      const Node* user = sole_user(result_of(node));
      if (user == nullptr || !user->op->traits.pointwise || multiplies(user)) continue;
      const bool is_gate = !calls(user, {"aten::add"}) && multiplies(sole_user(result_of(*user)));
      if (!is_gate) has_epilogue_[result_of(node).value] = true;
    }
  }

  // Decomposed layers each flatten their input.
  Operand unreshaped(const Operand& input) const {
    const Node* node = rewriter_.source(input);
    return rewriter_.only_reshapes(node) ? node->inputs[0] : input;
  }

  bool has_input_of(const LinearLayer& layer, const Group& group) const {
    const Operand& first = group.layers.front().input;
    return is_same_value(unreshaped(layer.input), unreshaped(first)) &&
           rewriter_.shape_of(layer.input) == rewriter_.shape_of(first);
  }

  void visit(const LinearLayer& layer, ValueId result) {
    if (groups_.empty() ||
        (!groups_.back().layers.empty() && !has_input_of(layer, groups_.back()))) {
      groups_.emplace_back();
    }
    const Aliases& aliases = rewriter_.aliases();
    if (result == kNoValue || aliases.is_written(result) || aliases.is_observed(result)) return;
    if (aliases.may_be_output(result) || has_epilogue_[result]) return;
    if (rewriter_.is_written(layer.input) || rewriter_.is_written(unreshaped(layer.input))) return;
    if (!is_own_weight(rewriter_, layer.weight)) return;
    groups_.back().layers.push_back(layer);
    groups_.back().results.push_back(result);
  }

  Graph& graph_;
  PatternRewriter rewriter_;
  std::vector<bool> has_epilogue_;
  std::vector<Group> groups_;
};

// The merged layer needs all weights where the first one stood. Moving them no further keeps few
// alive at once while the model loads.
void hoist_weights(Graph& graph, const std::vector<Group>& groups) {
  const Aliases aliases(graph);
  Constants constants(graph, aliases);
  std::vector<ptrdiff_t> places(graph.values.size());
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    constants.add(graph.nodes[i]);
    const ValueId result = result_of(graph.nodes[i]).value;
    if (result != kNoValue) places[result] = static_cast<ptrdiff_t>(i);
  }
  for (const Group& group : groups) {
    std::stable_partition(graph.nodes.begin() + places[group.results.front()],
                          graph.nodes.begin() + places[group.results.back()],
                          [&](const Node& node) {
                            return std::any_of(node.outputs.begin(), node.outputs.end(),
                                               [&](ValueId id) { return constants.contains(id); });
                          });
  }
}

Operand add_merged(PatternRewriter& rewriter, const Group& group) {
  const bool has_bias = std::any_of(group.layers.begin(), group.layers.end(),
                                    [](const LinearLayer& layer) { return layer.bias.is_value(); });
  LinearLayer merged{.input = group.layers.front().input};
  const ScalarType dtype = rewriter.dtype_of(merged.input);
  std::vector<Operand> weights;
  std::vector<Operand> biases;
  for (const LinearLayer& layer : group.layers) {
    weights.push_back(weight_rows(rewriter, layer));
    biases.push_back(layer.bias);
    if (has_bias && layer.bias.is_none()) {
      biases.back() =
          rewriter.add("aten::new_zeros", {layer.weight, literal(IntArrayRef(layer.outputs))},
                       {layer.outputs}, dtype);
    }
    merged.outputs += layer.outputs;
  }
  const Size inputs = rewriter.shape_of(weights.front()).back();
  merged.weight =
      rewriter.add("aten::cat", {Operand::of_list(weights)}, {merged.outputs, inputs}, dtype);
  if (has_bias) {
    merged.bias = rewriter.add("aten::cat", {Operand::of_list(biases)}, {merged.outputs}, dtype);
  }
  return add_linear(rewriter, merged);
}

}  // namespace

void merge_products(Graph& graph) {
  if (!has_call(graph, {"aten::linear", "aten::matmul", "aten::mm", "aten::addmm"})) return;
  if (any_user_kernel({"aten::cat", "aten::slice.Tensor", "aten::new_zeros", "aten::permute"})) {
    return;
  }
  const std::vector<Group> groups = GroupFinder(graph).find();
  if (groups.empty()) return;
  hoist_weights(graph, groups);

  // Groups and their layers come in the order of the nodes.
  auto group = groups.begin();
  size_t member = 0;
  int64_t first_column = 0;
  Operand merged;
  PatternRewriter rewriter(graph);
  rewriter.replace_each([&](const Node& node) -> Operand {
    if (group == groups.end() || result_of(node).value != group->results[member]) return {};
    if (member == 0) {
      // Its input may be a slice of the group before by now.
      Group current = *group;
      current.layers.front().input = as_linear_layer(rewriter, &node).value().input;
      merged = add_merged(rewriter, current);
    }
    const int64_t columns = group->layers[member].outputs;
    const Operand part = rewriter.sliced(merged, static_cast<int64_t>(rewriter.rank_of(merged)) - 1,
                                         first_column, columns);
    first_column += columns;
    if (++member == group->layers.size()) {
      ++group;
      member = 0;
      first_column = 0;
    }
    return part;
  });
}

void pack_without_joining(Graph& graph) {
  if (!has_call(graph, {"aten::cat"})) return;
  PatternRewriter rewriter(graph);
  rewriter.replace_each([&](const Node& node) -> Operand {
    if (!node.is("rush::_pack_linear_weight")) return {};
    const Node* join = rewriter.sole_source(node.inputs[0]);
    if (join == nullptr || !join->is("aten::cat") || dimension_in(join->inputs[1], 2) != 0)
      return {};
    const std::vector<Operand>& parts = join->inputs[0].items;
    const bool fits =
        !parts.empty() && std::all_of(parts.begin(), parts.end(), [&](const Operand& part) {
          return rewriter.rank_of(part) == 2 && rewriter.dtype_of(part) == kFloat;
        });
    return fits ? rewriter.add("rush::_pack_stacked_weights", {join->inputs[0]}, {}, kFloat)
                : Operand();
  });
}

}  // namespace rush
