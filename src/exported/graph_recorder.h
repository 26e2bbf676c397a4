// What all that build a graph from a thread's calls have in common.
#pragma once

#include "graph/program.h"

namespace rush::exported {

/// Between `start` and `stop`, `record` gets the outermost calls on this thread, and must run them.
class GraphRecorder {
 public:
  GraphRecorder(const GraphRecorder&) = delete;
  GraphRecorder& operator=(const GraphRecorder&) = delete;

 protected:
  GraphRecorder() = default;
  virtual ~GraphRecorder() { stop(); }

  void start();
  void stop();

  virtual Stack record(const Operator& op, Stack& arguments) = 0;
  virtual ValueId value_of(const TensorBase& tensor) = 0;

  ValueId add_value(const std::string& name, const TensorBase& tensor);
  ValueId add_input(const TensorBase& tensor);
  Operand operand_for(const IValue& argument);
  /// With no outputs yet.
  Node node_for(const Operator& op, const Stack& arguments);
  /// Gives the node a new value for each tensor in `results`, and shows `note` each of those.
  void add_node(Node node, const Stack& results,
                const std::function<void(const TensorBase&, ValueId)>& note);

  ExportedProgram program_;

 private:
  static Stack intercept(const Operator& op, Stack& arguments);

  GraphRecorder* outer_ = nullptr;
  std::optional<LayerGuard> recording_;
};

}  // namespace rush::exported
