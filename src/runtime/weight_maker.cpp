#include "runtime/weight_maker.h"

#include <algorithm>

#include "runtime/recipe.h"
#include "runtime/state.h"
#include "runtime/weights.h"

namespace rush {

WeightMaker::WeightMaker(const ExportedProgram& program, const Graph& recipe,
                         const Aliases& aliases, const LoadOptions& options, Device device)
    : table_(program),
      device_(device),
      keeps_mapping_(options.keep_mapping),
      value_count_(recipe.values.size()),
      weights_(recipe.weights),
      nodes_(recipe.nodes),
      is_kept_(weights_.size(), options.keep_weights) {
  for (const ValueId weight : weights_) is_state_.push_back(aliases.is_written(weight));
  for (const Operand& result : recipe.outputs) {
    results_.push_back(result.value);
    result_is_state_.push_back(aliases.is_written(result.value));
  }

  // A whole state dict is always enough, so whatever else it is folded with stays.
  std::vector<bool> in_state_dict(weights_.size());
  for (size_t slot = 0; slot < weights_.size(); ++slot) {
    const WeightInfo& info = table_.infos()[slot];
    if (info.in_state_dict) in_state_dict[table_.slot_of(info.name)] = true;
  }
  std::vector<bool> shares_with_state_dict(weights_.size());
  for (size_t slot = 0; slot < weights_.size(); ++slot) {
    if (in_state_dict[slot]) shares_with_state_dict[table_.first_sharer(slot)] = true;
  }
  std::vector<bool> changes(weights_.size());
  for (size_t slot = 0; slot < weights_.size(); ++slot) {
    changes[slot] = shares_with_state_dict[table_.first_sharer(slot)];
    if (changes[slot] && !in_state_dict[slot]) is_kept_[slot] = true;
  }
  if (std::find(changes.begin(), changes.end(), false) == changes.end()) return;
  for (const size_t slot : rerun_for(changes).weight_slots) {
    if (!in_state_dict[slot]) is_kept_[slot] = true;
  }
}

WeightValues WeightMaker::first_values(Stack prepared, const ExportedProgram& program) const {
  WeightValues values{Originals(weights_.size()), std::move(prepared)};
  choose_originals(values);
  std::vector<size_t> slots;
  Stack tensors;
  for (size_t slot = 0; slot < weights_.size(); ++slot) {
    if (!is_kept_[slot] || table_.is_tied(slot) || values.originals[slot].defined()) continue;
    slots.push_back(slot);
    tensors.emplace_back(program.weights[slot].tensor);
  }
  if (!keeps_mapping_) copy_out_of_file(tensors, program);
  for (size_t i = 0; i < slots.size(); ++i) values.originals[slots[i]] = tensors[i].to_tensor();
  return values;
}

WeightValues WeightMaker::updated(const WeightValues& base, const NamedTensors& given,
                                  const UpdateOptions& options) const {
  const auto may_view = [&](size_t slot, Device device) {
    if (options.borrow && device == device_) return !is_state_[slot];
    // Only for now: what the recipe leaves of it is copied afterwards.
    return device.is_cpu() && !is_kept_[slot];
  };
  const Originals accepted =
      table_.accept(given, options.require_all, base.originals, may_view, device_);
  WeightValues values = base;
  std::vector<bool> changes(accepted.size());
  for (size_t slot = 0; slot < accepted.size(); ++slot) {
    changes[slot] = accepted[slot].defined();
    if (changes[slot]) values.originals[slot] = accepted[slot];
  }

  Rerun rerun = rerun_for(changes);
  std::vector<size_t> missing = rerun.weight_slots;
  std::erase_if(missing, [&](size_t slot) { return values.originals[slot].defined(); });
  if (!missing.empty()) table_.fail_not_kept(missing);

  const std::vector<size_t> slots = rerun.result_slots;
  Stack results = run(std::move(rerun), values.originals, options.borrow);
  for (size_t i = 0; i < slots.size(); ++i) values.prepared[slots[i]] = std::move(results[i]);
  choose_originals(values);
  return values;
}

WeightMaker::Rerun WeightMaker::rerun_for(const std::vector<bool>& changes) const {
  const auto mark_results = [](const Node& node, std::vector<bool>& marks) {
    for (const ValueId output : node.outputs) {
      if (output != kNoValue) marks[output] = true;
    }
  };
  std::vector<bool> is_stale(value_count_);
  for (size_t slot = 0; slot < weights_.size(); ++slot) is_stale[weights_[slot]] = changes[slot];
  for (const Node& node : nodes_) {
    bool takes_stale = false;
    for_each_use(node, [&](ValueId value) { takes_stale |= is_stale[value]; });
    if (takes_stale) mark_results(node, is_stale);
  }

  Rerun rerun;
  std::vector<bool> is_needed(value_count_);
  for (size_t slot = 0; slot < results_.size(); ++slot) {
    if (!is_stale[results_[slot]]) continue;
    is_needed[results_[slot]] = true;
    rerun.result_slots.push_back(slot);
  }
  const auto is_wanted = [&](ValueId value) { return value != kNoValue && is_needed[value]; };
  for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
    if (std::none_of(node->outputs.begin(), node->outputs.end(), is_wanted)) continue;
    for_each_use(*node, [&](ValueId value) { is_needed[value] = true; });
    rerun.nodes.push_back(*node);
  }
  std::reverse(rerun.nodes.begin(), rerun.nodes.end());
  for (size_t slot = 0; slot < weights_.size(); ++slot) {
    if (is_needed[weights_[slot]]) rerun.weight_slots.push_back(slot);
  }
  return rerun;
}

Stack WeightMaker::run(Rerun rerun, const Originals& originals, bool may_borrow) const {
  ExportedProgram program;
  program.graph.values.resize(value_count_);
  for (const size_t slot : rerun.weight_slots) {
    program.graph.weights.push_back(weights_[slot]);
    program.weights.push_back({.tensor = originals[slot]});
  }
  program.graph.nodes = std::move(rerun.nodes);
  std::vector<bool> is_state(value_count_);
  for (const size_t slot : rerun.result_slots) {
    program.graph.outputs.push_back(Operand::of_value(results_[slot]));
    is_state[results_[slot]] = result_is_state_[slot];
  }
  link_shared_weights(program);
  const auto settle = [&](Stack& results, ArrayRef<ValueId> values) {
    blank_out_state(
        results, values, [&](ValueId value) -> bool { return is_state[value]; }, program);
    if (!may_borrow) copy_out_of_file(results, program);
  };
  return run_recipe(std::move(program.graph), program, settle, device_);
}

void WeightMaker::choose_originals(WeightValues& values) const {
  std::vector<const IValue*> as_prepared(value_count_);
  for (size_t slot = 0; slot < results_.size(); ++slot) {
    as_prepared[results_[slot]] = &values.prepared[slot];
  }
  for (size_t slot = 0; slot < weights_.size(); ++slot) {
    if (const IValue* prepared = as_prepared[weights_[slot]]) {
      values.originals[slot] = prepared->to_tensor();
    } else if (!is_kept_[slot]) {
      values.originals[slot] = TensorBase();
    }
  }
}

}  // namespace rush
