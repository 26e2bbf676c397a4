#include <algorithm>

#include "graph/aliases.h"
#include "graph/passes/passes.h"
#include "graph/rewriter.h"

namespace rush {
namespace {

// The view that a scatter writes to. It takes the scatter's other arguments.
std::string_view scattered_view(const Node& node) {
  if (node.is("aten::slice_scatter")) return "aten::slice.Tensor";
  if (node.is("aten::select_scatter")) return "aten::select.int";
  return {};
}

// The operator that does the same to its first argument, or null.
const Operator* in_place_form(const Node& node) {
  const Schema& schema = node.op->schema();
  const Operator* form =
      find_operator(schema.name + (schema.overload.empty() ? "_" : "_." + schema.overload));
  if (form == nullptr || has_user_kernel(*form) || has_effects(node)) return nullptr;
  // The in-place form of a view changes the handle, not the contents.
  if (node.outputs.size() != 1 || aliased_operand(node, 0) != nullptr) return nullptr;
  const std::vector<Argument>& others = form->schema().arguments;
  const bool takes_the_same =
      std::equal(others.begin(), others.end(), schema.arguments.begin(), schema.arguments.end(),
                 [](const Argument& a, const Argument& b) { return a.name == b.name; });
  return takes_the_same && form->schema().returns.size() == 1 ? form : nullptr;
}

class Updates {
 public:
  explicit Updates(Graph& graph)
      : graph_(graph),
        aliases_(graph),
        producers_(graph.values.size(), graph.nodes.size()),
        users_(graph.values.size()) {
    for (size_t i = 0; i < graph.nodes.size(); ++i) {
      for_each_use(graph.nodes[i],
                   [&](ValueId value) { users_[aliases_.group_of(value)].push_back(i); });
      for (const ValueId output : graph.nodes[i].outputs) {
        if (output != kNoValue) producers_[output] = i;
      }
    }
  }

  void run() {
    std::vector<Action> actions(graph_.nodes.size(), Action::Keep);
    for (size_t i = graph_.nodes.size(); i-- > 0 && is_final_copy(graph_.nodes[i]);) {
      const std::vector<size_t> chain = chain_behind(i);
      for (const size_t link : chain) actions[link] = Action::WriteInPlace;
      if (!chain.empty()) actions[i] = Action::Drop;
    }
    std::vector<Node> nodes;
    for (size_t i = 0; i < actions.size(); ++i) {
      if (actions[i] == Action::WriteInPlace) write_in_place(graph_.nodes[i], nodes);
      if (actions[i] != Action::Drop) nodes.push_back(std::move(graph_.nodes[i]));
    }
    graph_.nodes = std::move(nodes);
  }

 private:
  enum class Action : uint8_t { Keep, WriteInPlace, Drop };

  static bool is_final_copy(const Node& node) {
    return node.is("aten::copy_") && node.outputs[0] == kNoValue && node.inputs[0].is_value() &&
           node.inputs[1].is_value();
  }

  // The nodes that lead from a copy's destination to its source, if each can overwrite its first
  // argument.
  std::vector<size_t> chain_behind(size_t copy) const {
    const ValueId state = graph_.nodes[copy].inputs[0].value;
    ValueId value = graph_.nodes[copy].inputs[1].value;
    // Nothing makes the caller's input and output share memory where PyTorch's did not.
    if (aliases_.may_be_input(state) && aliases_.may_be_output(value)) return {};
    std::vector<size_t> chain;
    while (value != state) {
      const size_t link = producers_[value];
      if (link == graph_.nodes.size() || !can_overwrite(link, copy)) return {};
      chain.push_back(link);
      value = graph_.nodes[link].inputs[0].value;
    }
    return chain;
  }

  bool can_overwrite(size_t link, size_t copy) const {
    const Node& node = graph_.nodes[link];
    if (!node.is("aten::clone") && scattered_view(node).empty() && !in_place_form(node)) {
      return false;
    }
    if (node.outputs.size() != 1 || !node.inputs[0].is_value()) return false;
    const ValueId before = node.inputs[0].value;
    const ValueId after = node.outputs[0];
    const ValueInfo& a = graph_.values[before];
    const ValueInfo& b = graph_.values[after];
    const bool alike = a.dtype == b.dtype && a.sizes == b.sizes && a.has_example() &&
                       IntArrayRef(a.example_strides) == IntArrayRef(b.example_strides);
    if (!alike || aliases_.may_be_output(before) || aliases_.is_observed(after)) return false;
    // The old contents are read once by this node, and never again.
    const std::vector<size_t>& users = users_[aliases_.group_of(before)];
    return std::count_if(users.begin(), users.end(),
                         [&](size_t user) { return user >= link && user != copy; }) == 1;
  }

  void write_in_place(Node& node, std::vector<Node>& earlier) {
    if (const Operator* form = in_place_form(node)) {
      node.op = form;
      return;
    }
    if (const std::string_view view_name = scattered_view(node); !view_name.empty()) {
      std::vector<Operand> arguments = node.inputs;
      arguments.erase(arguments.begin() + 1);
      Node view = make_node(view_name, std::move(arguments));
      view.outputs = {graph_.add_value({.name = node.name})};
      Node copy = make_node("aten::copy_", {Operand::of_value(view.outputs[0]), node.inputs[1]});
      copy.outputs = {kNoValue};
      view.name = copy.name = node.name;
      earlier.push_back(std::move(view));
      earlier.push_back(std::move(copy));
    }
    node.op = &get_operator("aten::alias");
    node.inputs.resize(1);
  }

  Graph& graph_;
  const Aliases aliases_;
  // By value, the node that defines it; by group, the node of each use.
  std::vector<size_t> producers_;
  std::vector<std::vector<size_t>> users_;
};

}  // namespace

void update_in_place(Graph& graph) { Updates(graph).run(); }

}  // namespace rush
