#include "compile/weight_cache.h"

#include <algorithm>

#include "core/check.h"
#include "graph/operand_key.h"

namespace rush::compiling {

std::shared_ptr<WeightCache::Entry> WeightCache::entry_for(const std::string& key) {
  std::shared_ptr<Entry> entry = key.empty() ? nullptr : entries_[key].lock();
  if (entry == nullptr) entries_[key] = entry = std::make_shared<Entry>(Entry{next_number_++});
  return entry;
}

WeightCache::Entries WeightCache::entries_for(const Graph& recipe, const ExportedProgram& program) {
  std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
  Entries entries(recipe.values.size());
  for (size_t slot = 0; slot < recipe.weights.size(); ++slot) {
    const TensorBase& weight = program.weights[slot].tensor;
    const auto address = reinterpret_cast<uintptr_t>(weight.impl().storage);
    std::shared_ptr<Entry>& entry = entries[recipe.weights[slot]];
    entry = entry_for(format_message("{} {} {} {} {}", address, weight.storage_offset(),
                                     weight.dtype(), weight.sizes(), weight.strides()));
    // That also keeps the address from being used again.
    entry->value = weight;
  }
  for (const Node& node : recipe.nodes) {
    std::string key(node.op->full_name());
    bool is_comparable = true;
    for (Operand operand : node.inputs) {
      for_each_use(operand, [&](ValueId& value) { value = entries[value]->number; });
      is_comparable &= append_key(operand, key);
    }
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i] != kNoValue)
        entries[node.outputs[i]] = entry_for(is_comparable ? format_message("{} @{}", key, i) : "");
    }
  }
  return entries;
}

Stack WeightCache::run(const Graph& recipe, ExportedProgram& program, SettleResults settle,
                       Entries& used) {
  used = entries_for(recipe, program);
  Graph remainder{.values = recipe.values, .weights = recipe.weights};
  std::vector<bool> is_needed(recipe.values.size());
  for (const Operand& output : recipe.outputs) {
    if (!used[output.value]->value.is_none()) continue;
    remainder.outputs.push_back(output);
    is_needed[output.value] = true;
  }
  for (auto node = recipe.nodes.rbegin(); node != recipe.nodes.rend(); ++node) {
    const auto is_wanted = [&](ValueId output) { return output != kNoValue && is_needed[output]; };
    if (std::none_of(node->outputs.begin(), node->outputs.end(), is_wanted)) continue;
    for_each_use(*node, [&](ValueId value) { is_needed[value] = true; });
    remainder.nodes.push_back(*node);
  }
  std::reverse(remainder.nodes.begin(), remainder.nodes.end());

  const Stack computed = run_recipe(remainder, program, settle);
  for (size_t i = 0; i < computed.size(); ++i)
    used[remainder.outputs[i].value]->value = computed[i];
  Stack weights;
  for (const Operand& output : recipe.outputs) weights.push_back(used[output.value]->value);
  return weights;
}

}  // namespace rush::compiling
