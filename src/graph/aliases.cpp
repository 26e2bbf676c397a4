#include "graph/aliases.h"

#include <algorithm>
#include <numeric>

namespace rush {

namespace {

bool observes_strides(const Node& node, size_t index) {
  if (node.has_bodies()) return node.control.uses[index].observes_strides;
  const std::string_view name = node.op->short_name();
  return index == 0 && (name.starts_with("as_strided") || name == "sym_stride" ||
                        name == "sym_storage_offset" || node.is("aten::view.dtype"));
}

// Attention does so only for its dropout.
bool draws_random_numbers(const Node& node) {
  if (!node.op->traits.random) return false;
  if (!node.is("aten::scaled_dot_product_attention")) return true;
  const IValue& rate = node.input("dropout_p").literal;
  return !rate.is_number() || rate.to_double() != 0;
}

}  // namespace

const Operand* aliased_operand(const Node& node, size_t output) {
  if (node.op->traits.may_alias) return &node.inputs.front();
  const Schema& schema = node.op->schema();
  // A list is the last result, however many values it has.
  const Argument& result = schema.returns[std::min(output, schema.returns.size() - 1)];
  for (size_t i = 0; result.alias_set != 0 && i < schema.arguments.size(); ++i) {
    if (schema.arguments[i].alias_set == result.alias_set) return &node.inputs[i];
  }
  return nullptr;
}

Aliases::Aliases(const Graph& graph) : groups_(graph.values.size()), facts_(graph.values.size()) {
  std::iota(groups_.begin(), groups_.end(), 0);
  for (const std::vector<ValueId>* given : {&graph.inputs, &graph.weights}) {
    for (const ValueId value : *given) {
      const ValueId other = graph.values[value].shares_storage_with;
      if (other != kNoValue) unite(value, other);
    }
  }
  for (const Node& node : graph.nodes) {
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      const Operand* base = node.outputs[i] == kNoValue ? nullptr : aliased_operand(node, i);
      if (base != nullptr) for_each_use(*base, [&](ValueId id) { unite(node.outputs[i], id); });
    }
  }
  for (size_t value = 0; value < groups_.size(); ++value) {
    groups_[value] = root_of(static_cast<ValueId>(value));
  }

  const auto mark = [&](Fact fact) {
    return [=, this](ValueId id) { facts_[groups_[id]] |= fact; };
  };
  std::for_each(graph.inputs.begin(), graph.inputs.end(), mark(kInput));
  std::for_each(graph.weights.begin(), graph.weights.end(), mark(kWeight));
  for (const Operand& output : graph.outputs) for_each_use(output, mark(kOutput));
  for (const Node& node : graph.nodes) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (writes_argument(node, i)) for_each_use(node.inputs[i], mark(kWritten));
      if (observes_strides(node, i)) for_each_use(node.inputs[i], mark(kObserved));
    }
  }
}

bool Aliases::touches_written(const Node& node) const {
  bool found = std::any_of(node.outputs.begin(), node.outputs.end(),
                           [&](ValueId output) { return is_written(output); });
  for_each_use(node, [&](ValueId value) { found |= is_written(value); });
  return found;
}

ValueId Aliases::root_of(ValueId value) {
  while (groups_[value] != value) {
    groups_[value] = groups_[groups_[value]];
    value = groups_[value];
  }
  return value;
}

void Aliases::unite(ValueId a, ValueId b) { groups_[root_of(a)] = root_of(b); }

bool writes_argument(const Node& node, size_t index) {
  if (node.has_bodies()) return node.control.uses[index].writes;
  const Schema& schema = node.op->schema();
  const Argument& argument = schema.arguments[index];
  if (argument.is_written) return true;
  // The norms update their running statistics in training, though their schemas do not say so.
  if (argument.name != "running_mean" && argument.name != "running_var") return false;
  if (node.inputs[index].is_none()) return false;
  for (const char* mode : {"training", "use_input_stats"}) {
    if (const std::optional<size_t> flag = schema.find_argument(mode)) {
      const Operand& operand = node.inputs[*flag];
      return !operand.is_literal() || operand.literal.to_bool();
    }
  }
  return false;
}

bool has_effects(const Node& node) {
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (writes_argument(node, i)) return true;
  }
  if (node.has_bodies()) return node.control.has_effects;
  return draws_random_numbers(node) || node.op->schema().returns.empty() ||
         has_user_kernel(*node.op);
}

void summarise_bodies(Node& node) {
  ControlFlow& control = node.control;
  control.uses.assign(node.inputs.size(), {});
  control.has_effects = false;
  for (const Graph& body : control.bodies) {
    const Aliases aliases(body);
    for (size_t i = 0; i < control.uses.size(); ++i) {
      control.uses[i].writes |= aliases.is_written(body.inputs[i]);
      control.uses[i].observes_strides |= aliases.is_observed(body.inputs[i]);
    }
    control.has_effects |= std::any_of(body.nodes.begin(), body.nodes.end(), has_effects);
  }
}

}  // namespace rush
