#pragma once

#include <atomic>
#include <vector>

#include "graph/program.h"
#include "runtime/arena_pool.h"
#include "runtime/input_checks.h"
#include "runtime/plan_cache.h"

namespace rush {

/// A program made ready to run: its graph optimised and its weights folded and packed. Any number
/// of threads may run it at once.
class Executable {
 public:
  /// With `keep_mapping`, weights that are used as they are stay in the file.
  Executable(ExportedProgram program, Device device, bool keep_mapping);

  std::vector<TensorBase> run(ArrayRef<TensorBase> inputs) const;

  const Graph& graph() const { return graph_; }

 private:
  std::vector<TensorBase> compute(const Stack& inputs, const Stack& weights) const;
  std::vector<TensorBase> compute_eagerly(const Stack& inputs, const Stack& weights) const;
  void check_written_inputs(ArrayRef<TensorBase> inputs) const;

  Device device_;
  InputChecks input_checks_;
  std::vector<std::string> input_names_;
  Graph graph_;
  Stack weights_;
  std::vector<size_t> written_weights_;
  std::vector<size_t> written_inputs_;

  mutable PlanCache plans_;
  mutable ArenaPool arenas_;
  /// Set once tracing meets a size that depends on data. Runs then go through the interpreter.
  mutable std::atomic<bool> depends_on_data_{false};
};

}  // namespace rush
