#include "exported/graph_recorder.h"

#include "core/check.h"
#include "core/make_tensor.h"
#include "exported/traceable.h"

namespace rush::exported {
namespace {

thread_local GraphRecorder* current_recorder = nullptr;

}  // namespace

void GraphRecorder::start() {
  set_layer_handler(Layer::Recorder, intercept);
  outer_ = std::exchange(current_recorder, this);
  recording_.emplace(Layer::Recorder, true);
}

void GraphRecorder::stop() {
  if (recording_) current_recorder = outer_;
  recording_.reset();
}

Stack GraphRecorder::intercept(const Operator& op, Stack& arguments) {
  // One of our own that is made of others gives way to those.
  const bool is_internal = op.full_name().starts_with("rush::");
  if (is_internal && op.run_composite != nullptr) return op.run_composite(op, arguments.data());
  if (is_internal && !op.traits.reads_elements) return op.run(op, arguments.data());

  const LayerGuard inner_calls_unseen(Layer::Recorder, false);
  if (current_recorder == nullptr || tells_only_metadata(op, arguments)) {
    return op.call_below(Layer::Recorder, arguments);
  }
  try {
    return current_recorder->record(op, arguments);
  } catch (Error& error) {
    error.set_operator(op.short_name());
    throw;
  }
}

ValueId GraphRecorder::add_value(const std::string& name, const TensorBase& tensor) {
  return program_.graph.add_value({.name = name,
                                   .dtype = tensor.dtype(),
                                   .sizes = {tensor.sizes().begin(), tensor.sizes().end()},
                                   .example_sizes = tensor.sizes(),
                                   .example_strides = tensor.strides()});
}

ValueId GraphRecorder::add_input(const TensorBase& tensor) {
  std::vector<ValueId>& inputs = program_.graph.inputs;
  return inputs.emplace_back(add_value(fmt::format("input_{}", inputs.size()), tensor));
}

Operand GraphRecorder::operand_for(const IValue& argument) {
  if (argument.kind() == IValue::Kind::TensorList) {
    std::vector<Operand> items;
    for (const TensorBase& tensor : argument.tensors()) {
      items.push_back(tensor.defined() ? Operand::of_value(value_of(tensor)) : Operand());
    }
    return Operand::of_list(std::move(items));
  }
  if (argument.kind() == IValue::Kind::Generator) return {};
  if (!argument.is_tensor()) return Operand::of_literal(argument);
  const TensorBase& tensor = argument.to_tensor();
  return is_wrapped_number(tensor) ? Operand::of_literal(read_scalar(tensor))
                                   : Operand::of_value(value_of(tensor));
}

Node GraphRecorder::node_for(const Operator& op, const Stack& arguments) {
  Node node{.op = &op};
  for (const IValue& argument : arguments) node.inputs.push_back(operand_for(argument));
  return node;
}

void GraphRecorder::add_node(Node node, const Stack& results,
                             const std::function<void(const TensorBase&, ValueId)>& note) {
  Graph& graph = program_.graph;
  for (const IValue& result : results) {
    if (result.is_none()) node.outputs.push_back(kNoValue);
    for (const TensorBase& tensor : result.tensors()) {
      const std::string name = fmt::format("{}_{}", node.op->short_name(), graph.values.size());
      note(tensor, node.outputs.emplace_back(add_value(name, tensor)));
    }
  }
  const bool gives_one = results.size() == 1 && results[0].is_tensor();
  node.name =
      gives_one ? graph.values[node.outputs[0]].name : fmt::format("call_{}", graph.nodes.size());
  graph.nodes.push_back(std::move(node));
}

}  // namespace rush::exported
