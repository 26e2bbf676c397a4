#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include <rushlight/load_options.h>

#include "graph/program.h"
#include "runtime/input_checks.h"
#include "runtime/recipe.h"
#include "runtime/schedule.h"

namespace rush {

/// A program made ready to run: its graph optimised and its weights folded and packed. Any number
/// of threads may run it at once, each with a state of its own.
class Executable {
 public:
  using RecipeRunner = std::function<Stack(Graph, ExportedProgram&, SettleResults)>;

  /// `run_weights_recipe`, if given, stands in for `run_recipe`.
  explicit Executable(ExportedProgram program, const LoadOptions& options = {},
                      const RecipeRunner& run_weights_recipe = nullptr);

  /// `state` has a tensor for each of `state_names`, which the run updates in place. An accelerator
  /// has finished on return.
  std::vector<TensorBase> run(ArrayRef<TensorBase> inputs, const Stack& state) const;
  /// From the exported state.
  std::vector<TensorBase> run(ArrayRef<TensorBase> inputs) const;

  /// The buffers and constants that the graph writes to.
  const std::vector<std::string>& state_names() const { return state_names_; }
  /// A copy of those as they were exported.
  Stack fresh_state() const;
  /// Makes such a copy fresh again.
  void reset(Stack& state) const;

  /// With an index, unless it is the CPU.
  Device device() const { return workspace_.device; }
  const Graph& graph() const { return graph_; }
  const Schedule& schedule() const { return *schedule_; }

 private:
  Schedule::Constants take_state_from(const Stack& weights, const Aliases& aliases,
                                      const std::unordered_map<ValueId, std::string>& names);
  bool is_models_own(const TensorBase& output, const Stack& state) const;
  void check_written_inputs(ArrayRef<TensorBase> inputs) const;

  bool allows_cpu_fallback_;
  InputChecks input_checks_;
  std::vector<std::string> input_names_;
  /// Its inputs are the caller's, and then the state.
  Graph graph_;
  std::vector<size_t> written_inputs_;
  std::vector<size_t> observed_inputs_;
  std::vector<std::string> state_names_;
  Stack exported_state_;
  std::unordered_set<const detail::StorageImpl*> constant_storages_;
  Workspace workspace_;
  std::unique_ptr<const Schedule> schedule_;
};

/// Makes an exported graph fit to run on `device`, with no optimisation.
void adapt_graph(Graph& graph, Device device);

}  // namespace rush
