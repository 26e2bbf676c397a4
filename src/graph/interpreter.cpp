#include "graph/interpreter.h"

#include <algorithm>
#include <memory_resource>
#include <unordered_map>

#include <rushlight/autograd/grad_mode.h>

#include "core/cancellation.h"
#include "core/check.h"
#include "core/text.h"
#include "graph/control_flow.h"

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

// A graph has a value for each item of a result that is a list.
Stack flattened(Stack results) {
  if (results.size() == 1 && results[0].is_tensor()) return results;
  Stack flat;
  for (IValue& result : results) {
    if (result.kind() == IValue::Kind::TensorList) {
      flat.insert(flat.end(), result.tensors().begin(), result.tensors().end());
    } else if (result.kind() == IValue::Kind::IntList) {
      flat.insert(flat.end(), result.to_int_list().begin(), result.to_int_list().end());
    } else {
      flat.push_back(std::move(result));
    }
  }
  return flat;
}

Stack run_node(const Node& node, Stack arguments, const InterpreterHooks& hooks) try {
  const auto run_body = [&](const Graph& body, const Stack& inputs) {
    return hooks.run_body ? hooks.run_body(body, inputs)
                          : interpret(body, inputs, {}, {.follows_regions = hooks.follows_regions});
  };
  if (node.has_bodies()) return run_control_flow(node, std::move(arguments), run_body);
  Stack results = flattened(node.op->call(std::move(arguments)));
  if (!node.outputs.empty() && results.size() != node.outputs.size()) {
    fail(
        "{} gave {} results, but {} when it was exported. Use sizes that split as the example did.",
        node.op->short_name(), results.size(), node.outputs.size());
  }
  return results;
} catch (Error& error) {
  add_node_context(error, node.name);
  throw;
}

Stack run_in_regions(const Node& node, Stack arguments, const InterpreterHooks& hooks) {
  const bool follows_grad_mode =
      node.modes.grad_enabled.has_value() && !InferenceMode::is_enabled();
  const AutoGradMode grad_mode(follows_grad_mode ? *node.modes.grad_enabled
                                                 : GradMode::is_enabled());
  // The casts of an autocast region are nodes by now.
  std::optional<LayerGuard> no_autocast;
  if (node.modes.sets_autocast) no_autocast.emplace(Layer::Autocast, false);
  return run_node(node, std::move(arguments), hooks);
}

// Holds each value from its definition to its last use.
class LiveValues {
 public:
  explicit LiveValues(const Section& section) {
    entries_.reserve(section.inputs.size() + section.weights.size() + section.nodes.size());
    const auto count = [&](ValueId id) { ++entries_[id].uses_left; };
    for (const Node& node : section.nodes) for_each_use(node, count);
    for (const Operand& output : section.outputs) for_each_use(output, count);
  }

  void define(ArrayRef<ValueId> ids, const Stack& values) {
    for (size_t i = 0; i < ids.size(); ++i) {
      if (const auto used = entries_.find(ids[i]); used != entries_.end()) {
        used->second.value = values[i];
      }
    }
  }

  Stack use(ArrayRef<Operand> operands) {
    return evaluate(operands, [&](ValueId id) {
      Entry& entry = entries_[id];
      return --entry.uses_left == 0 ? std::exchange(entry.value, {}) : entry.value;
    });
  }

 private:
  struct Entry {
    IValue value;
    int64_t uses_left = 0;
  };

  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::unordered_map<ValueId, Entry> entries_{&memory_};
};

}  // namespace

Stack evaluate(ArrayRef<Operand> operands, detail::FunctionRef<IValue(ValueId)> value_of) {
  Stack stack;
  stack.reserve(operands.size());
  for (const Operand& operand : operands) {
    if (operand.kind == Operand::Kind::List) {
      stack.push_back(make_list(evaluate(operand.items, value_of)));
    } else {
      stack.push_back(operand.is_value() ? value_of(operand.value) : operand.literal);
    }
  }
  return stack;
}

Stack interpret(const Section& section, const Stack& inputs, const Stack& weights,
                const InterpreterHooks& hooks) {
  LiveValues values(section);
  values.define(section.inputs, inputs);
  values.define(section.weights, weights);
  for (const Node& node : section.nodes) {
    throw_if_cancelled();
    Stack arguments = values.use(node.inputs);
    const Stack observed = hooks.observe ? arguments : Stack();
    const Stack results =
        (hooks.follows_regions ? run_in_regions : run_node)(node, std::move(arguments), hooks);
    if (hooks.observe) hooks.observe(node, observed, results);
    values.define(node.outputs, results);
  }
  return values.use(section.outputs);
}

void add_node_context(Error& error, std::string_view node_name) {
  error.add_context("node " + quoted(node_name));
}

}  // namespace rush
