#include "exported/recorder.h"

#include <algorithm>

#include <rushlight/autograd/grad_mode.h>

#include "core/check.h"
#include "exported/traceable.h"
#include "graph/rewriter.h"
#include "runtime/weights.h"

namespace rush::exported {
namespace {

Node detach_node(ValueId source, ValueId result, const Graph& graph) {
  Node node = make_node("aten::detach", {Operand::of_value(source)});
  node.outputs = {result};
  node.name = graph.values[result].name;
  return node;
}

/// In place of no-grad regions, the nodes in them are given detached tensors.
void detach_in_no_grad_nodes(Graph& graph) {
  std::vector<bool> is_detached(graph.values.size());
  std::vector<Node> nodes;
  for (Node& node : graph.nodes) {
    if (!node.modes.grad_enabled.value_or(true)) {
      for_each_use(node, [&](ValueId& value) {
        ValueInfo info = graph.values[value];
        if (is_detached[value] || !(isFloatingType(info.dtype) || isComplexType(info.dtype)))
          return;
        info.name = fmt::format("detach_{}", graph.values.size());
        const ValueId source = std::exchange(value, graph.add_value(std::move(info)));
        nodes.push_back(detach_node(source, value, graph));
      });
      for (const ValueId output : node.outputs) {
        if (output != kNoValue) is_detached[output] = true;
      }
    }
    nodes.push_back(std::move(node));
  }
  graph.nodes = std::move(nodes);
}

}  // namespace

Recorder::Recorder(const nn::Module& module, const std::vector<Tensor>& inputs) {
  for (const auto& item : module.named_parameters())
    add_weight(item.key(), Weight::Role::Parameter, *item);
  for (const auto& item : module.named_buffers())
    add_weight(item.key(), Weight::Role::Buffer, *item);
  for (const Tensor& input : inputs) remember({input, add_input(input)});
  start();
}

ExportedProgram Recorder::finish(const std::vector<Tensor>& outputs) {
  stop();
  for (const Tensor& output : outputs) program_.graph.outputs.push_back(operand_for(output));
  detach_in_no_grad_nodes(program_.graph);
  return std::move(program_);
}

Stack Recorder::record(const Operator& op, Stack& arguments) {
  check_traceable(op, arguments);
  Node node = node_for(op, arguments);
  node.modes.grad_enabled = GradMode::is_enabled();
  Stack results = op.call_below(Layer::Recorder, arguments);
  add_node(std::move(node), results, [&](const TensorBase& tensor, ValueId value) {
    // Written in place without gradients, a tensor keeps its history, and so its old value.
    if (GradMode::is_enabled()) {
      remember({Tensor(tensor), value});
    } else if (!known_.contains(&tensor.impl())) {
      remember({Tensor(tensor), value, program_.graph.nodes.size(), tensor._version()});
    }
  });
  return results;
}

ValueId Recorder::add_weight(const std::string& name, Weight::Role role, const Tensor& tensor) {
  const TensorBase copy = snapshots_.take(tensor);
  const ValueId value = add_value(fmt::format("weight_{}", program_.weights.size()), copy);
  program_.graph.weights.push_back(value);
  program_.weights.push_back(
      {.name = name,
       .role = role,
       .tensor = copy,
       .requires_grad = role == Weight::Role::Parameter && tensor.requires_grad(),
       .in_state_dict = role != Weight::Role::Constant});
  if (!known_.contains(&tensor.impl())) remember({tensor, value});
  return value;
}

void Recorder::remember(Known known) {
  const detail::TensorImpl& impl = known.tensor.impl();
  const auto [entry, is_new] = known_.insert_or_assign(&impl, std::move(known));
  if (is_new) by_storage_.emplace(impl.storage, &entry->second);
}

ValueId Recorder::value_of(const TensorBase& handle) {
  const Tensor tensor(handle);
  const auto found = known_.find(&tensor.impl());
  if (found == known_.end()) return value_of_stranger(tensor);
  note_history(found->second, tensor);
  return found->second.value;
}

/// A tensor that no recorded call made: a constant, or another handle such as `data()` gives.
ValueId Recorder::value_of_stranger(const Tensor& tensor) {
  Graph& graph = program_.graph;
  const auto is_constant = [&](const auto& entry) {
    const auto slot = std::find(graph.weights.begin(), graph.weights.end(), entry.second->value);
    return slot != graph.weights.end() &&
           !program_.weights[slot - graph.weights.begin()].in_state_dict;
  };
  const auto [first, last] = by_storage_.equal_range(tensor.impl().storage);
  if (first == last || tensor.numel() == 0 || std::any_of(first, last, is_constant)) {
    return add_weight(fmt::format("traced_constant_{}", graph.weights.size()),
                      Weight::Role::Constant, tensor);
  }
  const Known* twin = nullptr;
  for (auto entry = first; entry != last; ++entry) {
    const Known& known = *entry->second;
    if (is_same_view(known.tensor, tensor) && (twin == nullptr || known.value > twin->value))
      twin = &known;
  }
  check<NotImplementedError>(twin != nullptr,
                             "a tensor views another that the trace knows, but was not made from "
                             "it in forward. Take the view there");
  note_history(*twin, tensor);
  ValueId value = twin->value;
  if (!tensor.requires_grad()) {
    value = add_value(fmt::format("detach_{}", graph.values.size()), tensor);
    graph.nodes.push_back(detach_node(twin->value, value, graph));
  }
  remember({tensor, value});
  return value;
}

/// A custom function or a checkpoint runs its calls without gradients, and then gives their result
/// a history. The graph has no such thing, so gradients must flow through the calls themselves.
void Recorder::note_history(const Known& known, const Tensor& tensor) {
  if (!known.no_grad_node || tensor._version() != known.version || tensor.is_leaf()) return;
  std::vector<Node>& nodes = program_.graph.nodes;
  for (size_t i = *known.no_grad_node + 1; i > 0 && nodes[i - 1].modes.grad_enabled == false; --i) {
    nodes[i - 1].modes.grad_enabled = true;
  }
}

}  // namespace rush::exported
