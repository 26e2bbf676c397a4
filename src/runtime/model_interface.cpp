#include "runtime/model_interface.h"

#include <rushlight/detail/function_ref.h>

#include "core/check.h"
#include "core/text.h"
#include "runtime/input_checks.h"
#include "runtime/signature.h"
#include "runtime/weights.h"

namespace rush {
namespace {

std::vector<std::string> names_of(const std::vector<TensorInfo>& values) {
  std::vector<std::string> names;
  for (const TensorInfo& value : values) names.push_back(value.name);
  return names;
}

// Looks for `name` among the values' own names first, then among their other names.
size_t index_by_name(std::string_view name, const std::vector<TensorInfo>& values,
                     detail::FunctionRef<std::string(size_t)> other_name) {
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i].name == name) return i;
  }
  size_t index = 0;
  while (index < values.size() && other_name(index) != name) ++index;
  return index;
}

Stack copy_example_inputs(const ExportedProgram& program) {
  Stack tensors(program.example_inputs.begin(), program.example_inputs.end());
  copy_out_of_file(tensors, program);
  return tensors;
}

}  // namespace

ModelInterface::ModelInterface(std::string_view source, const ExportedProgram& program)
    : shown_path(escaped(source)),
      inputs(describe_inputs(program)),
      outputs(describe_outputs(program)),
      placeholder_names_(program.placeholder_names),
      example_inputs_(copy_example_inputs(program)),
      why_no_example_inputs_(program.why_no_example_inputs) {}

std::vector<Tensor> ModelInterface::in_order(const NamedTensors& named) const {
  std::vector<Tensor> ordered(inputs.size());
  for (const auto& [name, tensor] : named) {
    Tensor& slot = ordered[input_index(name)];
    if (slot.defined()) {
      fail<ValueError>("{}: input {} is given twice", shown_path, rush::quoted(name));
    }
    slot = tensor;
  }
  std::vector<std::string> missing;
  for (size_t i = 0; i < ordered.size(); ++i) {
    if (!ordered[i].defined()) missing.push_back(inputs[i].name);
  }
  if (!missing.empty()) {
    fail<ValueError>("{}: missing input {}. The model takes {}.", shown_path, list_names(missing),
                     list_names(names_of(inputs)));
  }
  return ordered;
}

size_t ModelInterface::input_index(std::string_view name) const {
  const size_t index = index_by_name(name, inputs, [&](size_t i) { return placeholder_names_[i]; });
  if (index < inputs.size()) return index;
  fail<ValueError>("{}: there is no input {}. The model takes {}.", shown_path, quoted(name),
                   list_names(names_of(inputs)));
}

size_t ModelInterface::output_index(std::string_view name) const {
  const size_t index =
      index_by_name(name, outputs, [](size_t i) { return "output_" + std::to_string(i); });
  if (index < outputs.size()) return index;
  fail<ValueError>("{}: there is no output {}. The model gives {}.", shown_path, quoted(name),
                   list_names(names_of(outputs)));
}

std::vector<Tensor> ModelInterface::example_inputs() const {
  check(example_inputs_.size() == inputs.size(),
        "{}: the archive has no example inputs to use: {}. Pass inputs of your own.", shown_path,
        why_no_example_inputs_);
  std::vector<Tensor> copies;
  for (const IValue& input : example_inputs_) {
    copies.push_back(Tensor(input.to_tensor()).clone());
  }
  return copies;
}

}  // namespace rush
