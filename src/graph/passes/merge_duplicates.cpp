#include <algorithm>
#include <unordered_map>

#include "core/make_tensor.h"
#include "graph/passes/passes.h"
#include "graph/rewriter.h"

namespace rush {
namespace {

// Appends text that only equal operands share. False for an operand that cannot be compared.
bool append_key(const Operand& operand, std::string& key) {
  key += ' ';
  if (operand.is_value()) {
    key += '%' + std::to_string(operand.value);
    return true;
  }
  if (!operand.is_literal()) {
    key += '#' + std::to_string(operand.items.size());
    return std::all_of(operand.items.begin(), operand.items.end(),
                       [&](const Operand& item) { return append_key(item, key); });
  }
  IValue value = operand.literal;
  if (value.is_tensor() && is_wrapped_number(value.to_tensor())) {
    value = read_scalar(value.to_tensor());
  }
  // The kind tells 1 from 1.0. Strings are given whole, as `describe` shortens them.
  key += std::to_string(static_cast<int>(value.kind())) + ':';
  key += value.kind() == IValue::Kind::String ? std::string(value.to_string()) : describe(value);
  return value.tensors().empty() && value.kind() != IValue::Kind::Generator;
}

// Outputs stay apart, since the caller may write to one of them.
bool can_be_shared(const Aliases& aliases, const Node& node) {
  return !has_effects(node) && !aliases.touches_written(node) &&
         std::none_of(node.outputs.begin(), node.outputs.end(), [&](ValueId output) {
           return output == kNoValue || aliases.may_be_output(output);
         });
}

}  // namespace

void merge_duplicates(Graph& graph) {
  Rewriter rewriter(graph);
  std::unordered_map<std::string, std::vector<ValueId>> known;
  rewriter.run([&](Node& node) {
    if (!can_be_shared(rewriter.aliases(), node)) return false;
    std::string key(node.op->full_name());
    for (const Operand& operand : node.inputs) {
      if (!append_key(operand, key)) return false;
    }
    const auto [earlier, is_new] = known.try_emplace(std::move(key), node.outputs);
    if (is_new || earlier->second.size() != node.outputs.size()) return false;
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      rewriter.replace(node.outputs[i], earlier->second[i]);
    }
    return true;
  });
}

}  // namespace rush
