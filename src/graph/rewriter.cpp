#include "graph/rewriter.h"

#include <algorithm>
#include <iterator>

#include "core/make_tensor.h"

namespace rush {

Rewriter::Rewriter(Graph& graph)
    : graph_(graph), aliases_(graph), constants_(graph, aliases_), facts_(graph.values.size()) {
  const auto count = [&](ValueId value) { ++facts_[value].uses; };
  for (const Node& node : graph.nodes) for_each_use(node, count);
  for (const Operand& output : graph.outputs) for_each_use(output, count);
}

void Rewriter::run(detail::FunctionRef<bool(Node&)> rewrite) {
  const auto update = [&](ValueId& value) { apply_replacement(value); };
  for (Node& node : graph_.nodes) {
    current_ = &node;
    for_each_use(node, update);
    if (node.has_bodies() || has_user_kernel(*node.op) || !rewrite(node)) keep(std::move(node));
  }
  for (Operand& output : graph_.outputs) for_each_use(output, update);
  graph_.nodes.assign(std::make_move_iterator(emitted_.begin()),
                      std::make_move_iterator(emitted_.end()));
}

const ValueInfo* Rewriter::tensor_info(const Operand& operand) const {
  if (!operand.is_value() || graph_.values[operand.value].number) return nullptr;
  return &graph_.values[operand.value];
}

const Node* Rewriter::producer(const Operand& operand) const {
  return operand.is_value() ? facts_[operand.value].producer : nullptr;
}

const Node* Rewriter::fusable_producer(const Operand& operand, std::string_view full_name) const {
  const Node* node = producer(operand);
  const bool fusable = node != nullptr && node->is(full_name) && facts_[operand.value].uses == 1 &&
                       !aliases_.touches_written(*node);
  return fusable ? node : nullptr;
}

bool Rewriter::is_stale(const Node& node) const {
  const ValueId result = node.outputs.front();
  return aliases_.touches_written(node) &&
         (result == kNoValue || facts_[result].writes_before != writes_);
}

Operand Rewriter::emit(std::string_view full_name, std::vector<Operand> inputs) {
  Node node = make_node(full_name, std::move(inputs));
  node.name = current_->name;
  const ValueId result = graph_.add_value({.name = node.name});
  facts_.emplace_back();
  node.outputs = {result};
  keep(std::move(node));
  return Operand::of_value(result);
}

void Rewriter::emit_replacement(Node node) {
  node.outputs = {current_->outputs.front()};
  if (node.name.empty()) node.name = current_->name;
  keep(std::move(node));
}

void Rewriter::replace(ValueId value, ValueId replacement) {
  if (value == kNoValue) return;
  facts_[value].replacement = replacement;
  facts_[replacement].uses += facts_[value].uses;
}

void Rewriter::keep(Node node) {
  const Node& kept = emitted_.emplace_back(std::move(node));
  constants_.add(kept);
  for (const ValueId output : kept.outputs) {
    if (output == kNoValue) continue;
    facts_[output].producer = &kept;
    facts_[output].writes_before = writes_;
  }
  for (size_t i = 0; i < kept.inputs.size(); ++i) writes_ += writes_argument(kept, i) ? 1 : 0;
}

void Rewriter::apply_replacement(ValueId& value) const {
  if (facts_[value].replacement != kNoValue) value = facts_[value].replacement;
}

Node make_node(std::string_view full_name, std::vector<Operand> inputs) {
  Node node{.op = &get_operator(full_name), .inputs = std::move(inputs)};
  const std::vector<Argument>& arguments = node.op->schema().arguments;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (i == node.inputs.size()) node.inputs.push_back(literal(arguments[i].default_value.value()));
    if (node.inputs[i].is_literal()) arguments[i].coerce(node.inputs[i].literal);
  }
  return node;
}

bool any_user_kernel(std::initializer_list<std::string_view> full_names) {
  return std::any_of(full_names.begin(), full_names.end(), [](std::string_view name) {
    const Operator* op = find_operator(name);
    return op != nullptr && has_user_kernel(*op);
  });
}

std::optional<double> literal_number(const Operand& operand) {
  if (!operand.is_literal()) return std::nullopt;
  const IValue& value = operand.literal;
  const auto real = [](const Scalar& number) {
    return number.isComplex() ? std::nullopt : std::optional(number.toDouble());
  };
  if (value.is_number()) return real(value.to_scalar());
  if (!value.is_tensor() || !is_wrapped_number(value.to_tensor())) return std::nullopt;
  return real(read_scalar(value.to_tensor()));
}

}  // namespace rush
