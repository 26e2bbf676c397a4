#include <rushlight/model.h>

#include <algorithm>

#include "core/check.h"
#include "core/text.h"
#include "core/thread_pool.h"
#include "io/pt2.h"
#include "runtime/executable.h"
#include "runtime/load_checks.h"
#include "runtime/signature.h"
#include "runtime/weights.h"

namespace rush {

class detail::ModelImpl {
 public:
  ModelImpl(std::string_view path, ExportedProgram program, const LoadOptions& options)
      : shown_path(escaped(path)),
        threads(options.threads),
        inputs(describe_inputs(program)),
        outputs(describe_outputs(program)),
        placeholder_names(program.placeholder_names),
        example_inputs(copy_example_inputs(program)),
        why_no_example_inputs(program.why_no_example_inputs),
        executable(std::move(program), options.device, options.keep_mapping) {}

  std::string shown_path;
  int threads;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::vector<std::string> placeholder_names;
  Stack example_inputs;
  std::string why_no_example_inputs;
  Executable executable;

 private:
  static Stack copy_example_inputs(const ExportedProgram& program) {
    Stack tensors(program.example_inputs.begin(), program.example_inputs.end());
    copy_out_of_file(tensors, program);
    return tensors;
  }
};

namespace {

std::vector<std::string> names_of(const std::vector<TensorInfo>& values) {
  std::vector<std::string> names;
  for (const TensorInfo& value : values) names.push_back(value.name);
  return names;
}

// Looks for `name` among the values' own names first, then among their other names.
size_t index_by_name(std::string_view name, const std::vector<TensorInfo>& values,
                     FunctionRef<std::string(size_t)> other_name) {
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i].name == name) return i;
  }
  size_t index = 0;
  while (index < values.size() && other_name(index) != name) ++index;
  return index;
}

}  // namespace

Model load_model(const std::string& path, const LoadOptions& options) {
  check_options(options);
  const ThreadLimit limit(options.threads);
  ExportedProgram program = read_pt2(path);
  try {
    check_program(program, options);
    Model model(std::make_shared<const detail::ModelImpl>(path, std::move(program), options));
    // Folding leaves blocks behind that no run will ask for.
    empty_cache();
    return model;
  } catch (Error& error) {
    error.add_context(escaped(path));
    throw;
  }
}

std::vector<Tensor> Model::run(const std::vector<Tensor>& inputs) const {
  const ThreadLimit limit(impl_->threads);
  try {
    std::vector<Tensor> outputs;
    for (TensorBase& output :
         impl_->executable.run(std::vector<TensorBase>(inputs.begin(), inputs.end()))) {
      outputs.emplace_back(std::move(output));
    }
    return outputs;
  } catch (Error& error) {
    error.add_context(impl_->shown_path);
    throw;
  }
}

std::vector<Tensor> Model::run(const NamedTensors& named) const {
  std::vector<Tensor> ordered(inputs().size());
  for (const auto& [name, tensor] : named) {
    Tensor& slot = ordered[input_index(name)];
    if (slot.defined()) {
      fail<ValueError>("{}: input {} is given twice", impl_->shown_path, rush::quoted(name));
    }
    slot = tensor;
  }
  std::vector<std::string> missing;
  for (size_t i = 0; i < ordered.size(); ++i) {
    if (!ordered[i].defined()) missing.push_back(inputs()[i].name);
  }
  if (!missing.empty()) {
    fail<ValueError>("{}: missing input {}. The model takes {}.", impl_->shown_path,
                     list_names(missing), list_names(names_of(inputs())));
  }
  return run(ordered);
}

const std::vector<TensorInfo>& Model::inputs() const { return impl_->inputs; }
const std::vector<TensorInfo>& Model::outputs() const { return impl_->outputs; }

size_t Model::input_index(std::string_view name) const {
  const size_t index =
      index_by_name(name, inputs(), [&](size_t i) { return impl_->placeholder_names[i]; });
  if (index < inputs().size()) return index;
  fail<ValueError>("{}: there is no input {}. The model takes {}.", impl_->shown_path, quoted(name),
                   list_names(names_of(inputs())));
}

size_t Model::output_index(std::string_view name) const {
  const size_t index =
      index_by_name(name, outputs(), [](size_t i) { return "output_" + std::to_string(i); });
  if (index < outputs().size()) return index;
  fail<ValueError>("{}: there is no output {}. The model gives {}.", impl_->shown_path,
                   quoted(name), list_names(names_of(outputs())));
}

std::vector<Tensor> Model::example_inputs() const {
  check(impl_->example_inputs.size() == inputs().size(),
        "{}: the archive has no example inputs to use: {}. Pass inputs of your own.",
        impl_->shown_path, impl_->why_no_example_inputs);
  std::vector<Tensor> copies;
  for (const IValue& input : impl_->example_inputs) {
    copies.push_back(Tensor(input.to_tensor()).clone());
  }
  return copies;
}

}  // namespace rush
