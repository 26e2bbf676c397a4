#include "inputs.h"

#include <algorithm>
#include <filesystem>

#include <rushlight/io.h>

#include "core/check.h"
#include "core/text.h"

namespace rush::cli {
namespace {

/// Where NAME ends in NAME=FILE. A path may have an "=" of its own, as in lr=0.1/x.npy.
std::optional<size_t> name_length(const std::string& argument) {
  const size_t equals = argument.find('=');
  std::error_code ignored;
  if (equals == std::string::npos || equals == 0 || argument.find('/') < equals ||
      std::filesystem::exists(argument, ignored)) {
    return std::nullopt;
  }
  return equals;
}

Tensor load_one(const std::string& name, const std::string& path) {
  const NamedTensors tensors = load_tensors(path);
  for (const auto& [key, tensor] : tensors) {
    if (key == name || tensors.size() == 1) return tensor;
  }
  fail<FileError>(
      "{}: expected one tensor for the input {}, but the file has {}, and none of that name",
      escaped(path), rush::quoted(name), tensors.size());
}

/// numpy.savez names unnamed arrays arr_0, arr_1, ...; a saved tuple reads as 0, 1, ...
bool are_unnamed(const NamedTensors& tensors) {
  for (size_t i = 0; i < tensors.size(); ++i) {
    const std::string& name = tensors[i].first;
    if (!name.empty() && name != std::to_string(i) && name != "arr_" + std::to_string(i))
      return false;
  }
  return true;
}

}  // namespace

Inputs::Inputs(const std::vector<std::string>& arguments) : use_examples_(arguments.empty()) {
  for (const std::string& argument : arguments) {
    if (const std::optional<size_t> length = name_length(argument)) {
      const std::string name = argument.substr(0, *length);
      by_name_.emplace_back(name, load_one(name, argument.substr(*length + 1)));
    } else {
      add_file(argument);
    }
  }
}

void Inputs::add_file(const std::string& path) {
  NamedTensors tensors = load_tensors(path);
  // Zipping an unpacked .npz again puts its arrays in a folder, and in any order.
  for (auto& [name, tensor] : tensors) name.erase(0, name.rfind('/') + 1);
  std::stable_sort(tensors.begin(), tensors.end(), [](const auto& a, const auto& b) {
    return std::pair(a.first.size(), a.first) < std::pair(b.first.size(), b.first);
  });
  const bool unnamed = are_unnamed(tensors);
  for (const auto& [name, tensor] : tensors) {
    if (unnamed) {
      in_order_.push_back(tensor);
    } else {
      by_name_.emplace_back(name, tensor);
    }
  }
}

NamedTensors Inputs::for_model(const Model& model, Device device) const {
  const std::vector<TensorInfo>& wanted = model.inputs();
  const std::vector<Tensor> in_order =
      use_examples_ && !wanted.empty() ? model.example_inputs() : in_order_;
  if (in_order.size() > wanted.size()) {
    std::string names;
    for (const TensorInfo& input : wanted)
      names += (names.empty() ? "" : ", ") + rush::quoted(input.name);
    fail<ValueError>("expected {} input{} ({}), but got {}", wanted.size(),
                     wanted.size() == 1 ? "" : "s", names, in_order.size() + by_name_.size());
  }
  NamedTensors inputs;
  for (size_t i = 0; i < in_order.size(); ++i) inputs.emplace_back(wanted[i].name, in_order[i]);
  inputs.insert(inputs.end(), by_name_.begin(), by_name_.end());
  for (auto& [name, tensor] : inputs) tensor = tensor.to(device);
  return inputs;
}

}  // namespace rush::cli
