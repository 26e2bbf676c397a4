#pragma once

#include <map>
#include <mutex>

#include "io/pt2/writer.h"
#include "runtime/input_checks.h"
#include "runtime/model_interface.h"

namespace rush::detail {

/// An exported graph as it stands, for running through the dispatcher. It holds no weights, so
/// clones of a module share it.
struct TrainableProgram {
  TrainableProgram(std::string_view source, ExportedProgram program,
                   io::pt2::ArchiveParts archive_parts);

  std::vector<Tensor> run(const std::vector<Tensor>& inputs,
                          const std::vector<Tensor>& weight_tensors, Device device) const;

  ModelInterface interface;
  InputChecks input_checks;
  Graph graph;
  /// Their tensors are undefined.
  std::vector<Weight> weights;
  io::pt2::ArchiveParts parts;
  /// The indices of the inputs that the graph writes to, and of those whose offset it sees.
  std::vector<size_t> written_inputs;
  std::vector<size_t> observed_inputs;

 private:
  const Graph& graph_on(Device device) const;

  /// Copies of `graph`, which is the CPU's, by the name of their device.
  mutable std::map<std::string, Graph> placed_graphs_;
  mutable std::mutex mutex_;
};

}  // namespace rush::detail
