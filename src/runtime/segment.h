#pragma once

#include <array>
#include <atomic>
#include <vector>

#include "runtime/arena_pool.h"
#include "runtime/plan_cache.h"

namespace rush {

/// What all segments share that run on one set of weights, those of nested graphs too.
struct Workspace {
  Device device;
  PlanCache plans;
  ArenaPool& arenas;
  PlanPassSet disabled_passes = 0;
};

/// Consecutive nodes that run as one plan, or else one by one.
struct Segment {
  enum class Mode : uint8_t {
    Planned,
    /// Its sizes come from data and may never recur, so it is planned once they do.
    PlannedOnRepeat,
    Interpreted,
  };

  Mode mode = Mode::Planned;
  ArrayRef<Node> nodes;
  std::vector<ValueId> inputs;
  /// For each input, as `specialise` takes it.
  std::vector<bool> is_anchored;
  std::vector<ValueId> weights;
  Stack weight_values;
  /// What it defines and later nodes use.
  std::vector<Operand> outputs;
  /// Hashes of plan keys that it was given.
  mutable std::array<std::atomic<uint32_t>, 32> recent_keys{};

  /// Throws `UnplannableNode`, having run nothing, if it has to be cut.
  Stack run(const Stack& arguments, Workspace& workspace, const InterpreterHooks& hooks) const;
};

}  // namespace rush
