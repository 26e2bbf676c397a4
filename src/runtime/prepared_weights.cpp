#include "runtime/prepared_weights.h"

namespace rush {

PreparedWeights::PreparedWeights(const Setting& setting, WeightValues weight_values)
    : values(std::move(weight_values)),
      workspace{setting.device, PlanCache(setting.plan_cache_bytes), setting.arenas,
                setting.disabled_passes} {
  Schedule::Constants constants;
  for (size_t slot = 0; slot < values.prepared.size(); ++slot) {
    const IValue& weight = values.prepared[slot];
    if (setting.is_state[slot]) {
      first_state.push_back(weight);
      continue;
    }
    constants.emplace(setting.values[slot], weight);
    for (const TensorBase& tensor : weight.tensors()) {
      if (tensor.defined()) constant_storages.insert(tensor.impl().storage);
    }
  }
  schedule.emplace(setting.graph, std::move(constants), workspace);
}

}  // namespace rush
