#pragma once

#include <string>
#include <vector>

#include <rushlight/model.h>

namespace rush::cli {

/// The tensors that the INPUT arguments name.
class Inputs {
 public:
  /// Reads the files, so that a wrong path shows before a large model is loaded.
  explicit Inputs(const std::vector<std::string>& arguments);

  /// Each under its name. With no arguments, these are the model's example inputs.
  NamedTensors for_model(const Model& model, Device device) const;

 private:
  void add_file(const std::string& path);

  bool use_examples_;
  std::vector<Tensor> in_order_;
  NamedTensors by_name_;
};

}  // namespace rush::cli
