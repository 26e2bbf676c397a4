#pragma once

#include <vector>

#include <rushlight/load_options.h>

#include "graph/aliases.h"
#include "runtime/weight_table.h"

namespace rush {

/// All that differs between two sets of a model's weights.
struct WeightValues {
  Originals originals;
  /// The recipe's results, which runs use.
  Stack prepared;
};

/// Keeps a model's recipe, to make its weights again from new originals.
class WeightMaker {
 public:
  /// `aliases` are those of the graph that `recipe` was split from.
  WeightMaker(const ExportedProgram& program, const Graph& recipe, const Aliases& aliases,
              const LoadOptions& options, Device device);

  const WeightTable& table() const { return table_; }

  /// Adds the originals that later updates may need to the first run's results.
  WeightValues first_values(Stack prepared, const ExportedProgram& program) const;

  /// Runs only the part of the recipe that `given` reaches, and shares the rest with `base`.
  WeightValues updated(const WeightValues& base, const NamedTensors& given,
                       const UpdateOptions& options) const;

 private:
  /// The part of the recipe that must run if the marked weights change.
  struct Rerun {
    std::vector<Node> nodes;
    std::vector<size_t> weight_slots;
    std::vector<size_t> result_slots;
  };

  Rerun rerun_for(const std::vector<bool>& changes) const;
  Stack run(Rerun rerun, const Originals& originals, bool may_borrow) const;
  /// Keeps the originals that are to be kept, or that cost nothing since runs use them as they are.
  void choose_originals(WeightValues& values) const;

  WeightTable table_;
  Device device_;
  bool keeps_mapping_;
  /// The recipe, without its values' descriptions.
  size_t value_count_;
  std::vector<ValueId> weights_;
  std::vector<Node> nodes_;
  std::vector<ValueId> results_;
  /// By slot of the weights.
  std::vector<bool> is_state_;
  std::vector<bool> is_kept_;
  /// By slot of the results.
  std::vector<bool> result_is_state_;
};

}  // namespace rush
