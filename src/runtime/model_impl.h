#pragma once

#include <rushlight/model.h>

#include "runtime/executable.h"

namespace rush::detail {

/// What a `Model`, its copies and its sessions share.
class ModelImpl {
 public:
  ModelImpl(std::string_view source, ExportedProgram program, const LoadOptions& options);

  std::vector<Tensor> run(const std::vector<Tensor>& arguments, const Stack& state) const;
  /// In the order of `inputs`. Throws unless each is given once.
  std::vector<Tensor> in_order(const NamedTensors& named) const;
  size_t input_index(std::string_view name) const;

  /// What errors call the model.
  std::string shown_path;
  int threads;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::vector<std::string> placeholder_names;
  Stack example_inputs;
  std::string why_no_example_inputs;
  Executable executable;
};

}  // namespace rush::detail
