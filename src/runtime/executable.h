#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include <rushlight/load_options.h>

#include "graph/program.h"
#include "runtime/input_checks.h"
#include "runtime/recipe.h"
#include "runtime/weight_sets.h"

namespace rush {

/// A program made ready to run: its graph optimised and its weights folded and packed. Any number
/// of threads may run it at once, each with a state of its own, while another changes its weights.
class Executable {
 public:
  using RecipeRunner = std::function<Stack(Graph, ExportedProgram&, SettleResults)>;

  /// `run_weights_recipe`, if given, stands in for `run_recipe`.
  explicit Executable(ExportedProgram program, const LoadOptions& options = {},
                      const RecipeRunner& run_weights_recipe = nullptr);

  /// `state` has a tensor for each of `state_names`, which the run updates in place. An accelerator
  /// has finished on return.
  std::vector<TensorBase> run(ArrayRef<TensorBase> inputs, const Stack& state) const;
  /// From a fresh state.
  std::vector<TensorBase> run(ArrayRef<TensorBase> inputs) const;

  /// The buffers and constants that the graph writes to.
  const std::vector<std::string>& state_names() const { return state_names_; }
  /// A copy of those as the active weights have them.
  Stack fresh_state() const;
  /// Makes such a copy fresh again.
  void reset(Stack& state) const;

  /// As `Model`'s functions of these names.
  const std::vector<WeightInfo>& weights() const { return maker_->table().infos(); }
  TensorBase weight(std::string_view name, WeightSet set) const;
  void update_weights(const NamedTensors& given, const UpdateOptions& options);
  void swap_weights() { sets_->swap(); }
  void free_inactive_weights() { sets_->free_inactive(); }

  /// With an index, unless it is the CPU.
  Device device() const { return setting_.device; }
  const Graph& graph() const { return graph_; }
  /// The active weights', which is valid until they change.
  const Schedule& schedule() const { return *active_weights()->schedule; }

 private:
  WeightSets::Lease active_weights() const { return {*sets_, WeightSet::Active}; }
  void turn_state_into_inputs(const Aliases& aliases,
                              const std::unordered_map<ValueId, std::string>& names);
  Stack fresh_state(const PreparedWeights& weights) const;
  std::vector<TensorBase> run(ArrayRef<TensorBase> inputs, const Stack& state,
                              const PreparedWeights& weights) const;
  void check_written_inputs(ArrayRef<TensorBase> inputs) const;

  bool allows_cpu_fallback_;
  InputChecks input_checks_;
  std::vector<std::string> input_names_;
  /// Its inputs are the caller's, and then the state.
  Graph graph_;
  std::vector<size_t> written_inputs_;
  std::vector<size_t> observed_inputs_;
  std::vector<std::string> state_names_;
  ArenaPool arenas_;
  PreparedWeights::Setting setting_;
  std::optional<const WeightMaker> maker_;
  std::optional<WeightSets> sets_;
};

/// Makes an exported graph fit to run on `device`, with no optimisation.
void adapt_graph(Graph& graph, Device device);

}  // namespace rush
