#pragma once

#include <unordered_set>

#include "runtime/schedule.h"
#include "runtime/weight_maker.h"

namespace rush {

/// One set of a model's weights, which never changes, with the plans that were made for it. A plan
/// holds what it computed from weights, and a recording holds their addresses, so no two sets share
/// one.
struct PreparedWeights {
  /// What all sets of a model have in common.
  struct Setting {
    const Graph& graph;
    /// For each of the recipe's results, its value in the graph, and whether runs write to it.
    std::vector<ValueId> values;
    std::vector<bool> is_state;
    Device device;
    ArenaPool& arenas;
    size_t plan_cache_bytes;
    PlanPassSet disabled_passes;
  };

  PreparedWeights(const Setting& setting, WeightValues weight_values);

  WeightValues values;
  /// What a run starts from.
  Stack first_state;
  std::unordered_set<const detail::StorageImpl*> constant_storages;
  Workspace workspace;
  std::optional<const Schedule> schedule;
};

}  // namespace rush
