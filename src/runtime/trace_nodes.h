#pragma once

#include <functional>
#include <string>
#include <vector>

#include "graph/program.h"

namespace rush {

/// A node that has just run. Later nodes may write to its results.
struct NodeReport {
  /// As in the archive. Inside a no-grad or autocast region it is "region/node".
  std::string name;
  /// "aten.add.Tensor".
  std::string target;
  /// Each under the archive's name for it.
  std::vector<std::pair<std::string, IValue>> results;
};

/// Runs a program on the CPU node by node, with no optimisation, to find where it departs from
/// PyTorch. Control flow is reported as one node. Returns the outputs.
Stack trace_nodes(ExportedProgram program, ArrayRef<TensorBase> inputs,
                  const std::function<void(const NodeReport&)>& report);

}  // namespace rush
