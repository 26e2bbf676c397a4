// Builds a graph from the operators that a thread calls.
#pragma once

#include <unordered_map>

#include <rushlight/nn/module.h>

#include "exported/snapshots.h"
#include "graph/program.h"

namespace rush::exported {

/// While it lives, it notes the outermost calls on this thread, which also run as usual.
class Recorder {
 public:
  Recorder(const nn::Module& module, const std::vector<Tensor>& inputs);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder();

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

  static Stack intercept(const Operator& op, Stack& arguments);
  Stack record(const Operator& op, Stack& arguments);

  ValueId add_value(const std::string& name, const TensorBase& tensor);
  ValueId add_weight(const std::string& name, Weight::Role role, const Tensor& tensor);
  void remember(Known known);
  Operand operand_for(const IValue& argument);
  ValueId value_of(const Tensor& tensor);
  ValueId value_of_stranger(const Tensor& tensor);
  void note_history(const Known& known, const Tensor& tensor);

  ExportedProgram program_;
  Snapshots snapshots_;
  std::unordered_map<const detail::TensorImpl*, Known> known_;
  std::unordered_multimap<const detail::StorageImpl*, const Known*> by_storage_;
  Recorder* outer_ = nullptr;
  std::optional<LayerGuard> recording_;
};

}  // namespace rush::exported
