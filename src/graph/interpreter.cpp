#include "graph/interpreter.h"

#include <algorithm>

#include "core/check.h"
#include "core/text.h"

namespace rush {
namespace {

IValue make_list(const Stack& items) {
  const auto all = [&](auto test) { return std::all_of(items.begin(), items.end(), test); };
  if (all([](const IValue& item) { return item.kind() == IValue::Kind::Int; })) {
    DimVector ints;
    for (const IValue& item : items) ints.push_back(item.to_int());
    return IntArrayRef(ints);
  }
  if (all([](const IValue& item) { return item.is_number(); })) {
    std::vector<double> reals;
    for (const IValue& item : items) reals.push_back(item.to_double());
    return ArrayRef<double>(reals);
  }
  std::vector<TensorBase> tensors;
  for (const IValue& item : items) tensors.push_back(item.to_tensor());
  return ArrayRef<TensorBase>(tensors);
}

Stack evaluate(const std::vector<Operand>& operands, const Stack& values) {
  Stack stack;
  stack.reserve(operands.size());
  for (const Operand& operand : operands) {
    if (operand.kind == Operand::Kind::List) {
      stack.push_back(make_list(evaluate(operand.items, values)));
    } else {
      stack.push_back(operand.is_value() ? values[operand.value] : operand.literal);
    }
  }
  return stack;
}

void store_results(const Node& node, Stack results, Stack& values) {
  if (results.size() == 1 && results[0].kind() == IValue::Kind::TensorList) {
    const ArrayRef<TensorBase> list = results[0].to_tensor_list();
    results = Stack(list.begin(), list.end());
  }
  check(node.outputs.empty() || results.size() == node.outputs.size(),
        "{} gave {} results, but {} when it was exported. Use sizes that split as the example did.",
        node.op->short_name(), results.size(), node.outputs.size());
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (node.outputs[i] != kNoValue) values[node.outputs[i]] = std::move(results[i]);
  }
}

}  // namespace

Stack interpret(const Graph& graph, const Stack& inputs, const Stack& weights,
                const NodeObserver& observer) {
  Stack values(graph.values.size());
  for (size_t i = 0; i < graph.inputs.size(); ++i) values[graph.inputs[i]] = inputs[i];
  for (size_t i = 0; i < graph.weights.size(); ++i) values[graph.weights[i]] = weights[i];

  std::vector<int64_t> uses_left(graph.values.size());
  const auto count = [&](ValueId value) { ++uses_left[value]; };
  for (const Node& node : graph.nodes) for_each_use(node, count);
  for (const Operand& output : graph.outputs) for_each_use(output, count);

  for (const Node& node : graph.nodes) {
    try {
      store_results(node, node.op->call(evaluate(node.inputs, values)), values);
    } catch (Error& error) {
      add_node_context(error, node.name);
      throw;
    }
    if (observer) observer(node, evaluate(node.inputs, values));
    for_each_use(node, [&](ValueId value) {
      if (--uses_left[value] == 0) values[value] = IValue();
    });
  }
  return evaluate(graph.outputs, values);
}

void add_node_context(Error& error, std::string_view node_name) {
  error.add_context("node " + quoted(node_name));
}

}  // namespace rush
