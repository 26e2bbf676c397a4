#pragma once

#include <rushlight/model.h>

#include "graph/program.h"

namespace rush {

/// What a program takes and gives, by name.
class ModelInterface {
 public:
  ModelInterface(std::string_view source, const ExportedProgram& program);

  /// In the order of `inputs`. Throws unless each is given once.
  std::vector<Tensor> in_order(const NamedTensors& named) const;
  size_t input_index(std::string_view name) const;
  size_t output_index(std::string_view name) const;
  /// Copies. Throws if the archive has none.
  std::vector<Tensor> example_inputs() const;

  /// What errors call the model.
  std::string shown_path;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;

 private:
  std::vector<std::string> placeholder_names_;
  Stack example_inputs_;
  std::string why_no_example_inputs_;
};

}  // namespace rush
