// Builds a graph that a .pt2 can hold from the operators that a thread calls.
#pragma once

#include <unordered_map>

#include <rushlight/nn/module.h>

#include "exported/graph_recorder.h"
#include "exported/snapshots.h"

namespace rush::exported {

/// While it lives, it notes the outermost calls on this thread, which also run as usual.
class Recorder final : GraphRecorder {
 public:
  Recorder(const nn::Module& module, const std::vector<Tensor>& inputs);
  ~Recorder() override { stop(); }

  /// Stops recording. Only the graph and the weights are set, which are copies from before the
  /// first call.
  ExportedProgram finish(const std::vector<Tensor>& outputs);

 private:
  /// A handle that the graph has a value for. Holding it keeps its address from being used again.
  struct Known {
    Tensor tensor;
    ValueId value;
    /// If it was made without gradients, the index of its node, and its version then.
    std::optional<size_t> no_grad_node{};
    int64_t version = 0;
  };

  Stack record(const Operator& op, Stack& arguments) override;
  ValueId value_of(const TensorBase& handle) override;

  ValueId add_weight(const std::string& name, Weight::Role role, const Tensor& tensor);
  void remember(Known known);
  ValueId value_of_stranger(const Tensor& tensor);
  void note_history(const Known& known, const Tensor& tensor);

  Snapshots snapshots_;
  std::unordered_map<const detail::TensorImpl*, Known> known_;
  std::unordered_multimap<const detail::StorageImpl*, const Known*> by_storage_;
};

}  // namespace rush::exported
