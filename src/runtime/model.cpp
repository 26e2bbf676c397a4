#include <rushlight/model.h>

#include <algorithm>

#include "core/check.h"
#include "core/text.h"
#include "core/thread_pool.h"
#include "io/error_context.h"
#include "io/pt2.h"
#include "runtime/load_checks.h"
#include "runtime/model_impl.h"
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
                     FunctionRef<std::string(size_t)> other_name) {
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

std::shared_ptr<const detail::ModelImpl> load(std::string_view source, const LoadOptions& options,
                                              FunctionRef<io::Bytes()> read) {
  check_options(options);
  const ThreadLimit limit(options.threads);
  auto model = io::in_file(source, [&] {
    ExportedProgram program = read_pt2(read(), options.model_name);
    check_program(program, options);
    return std::make_shared<const detail::ModelImpl>(source, std::move(program), options);
  });
  // Folding leaves blocks behind that no run will ask for.
  empty_cache();
  return model;
}

}  // namespace

namespace detail {

ModelImpl::ModelImpl(std::string_view source, ExportedProgram program, const LoadOptions& options)
    : shown_path(escaped(source)),
      threads(options.threads),
      inputs(describe_inputs(program)),
      outputs(describe_outputs(program)),
      placeholder_names(program.placeholder_names),
      example_inputs(copy_example_inputs(program)),
      why_no_example_inputs(program.why_no_example_inputs),
      executable(std::move(program), options.device, options.keep_mapping) {}

std::vector<Tensor> ModelImpl::run(const std::vector<Tensor>& arguments, const Stack& state) const {
  const ThreadLimit limit(threads);
  try {
    std::vector<Tensor> results;
    for (TensorBase& result :
         executable.run(std::vector<TensorBase>(arguments.begin(), arguments.end()), state)) {
      results.emplace_back(std::move(result));
    }
    return results;
  } catch (Error& error) {
    error.add_context(shown_path);
    throw;
  }
}

std::vector<Tensor> ModelImpl::in_order(const NamedTensors& named) const {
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

size_t ModelImpl::input_index(std::string_view name) const {
  const size_t index = index_by_name(name, inputs, [&](size_t i) { return placeholder_names[i]; });
  if (index < inputs.size()) return index;
  fail<ValueError>("{}: there is no input {}. The model takes {}.", shown_path, quoted(name),
                   list_names(names_of(inputs)));
}

}  // namespace detail

Model load_model(const std::string& path, const LoadOptions& options) {
  return Model(load(path, options, [&] { return io::Bytes::of_file(path); }));
}

Model load_model_from_memory(std::string_view archive, const LoadOptions& options) {
  return Model(load("<memory>", options, [&] { return io::Bytes::copy_of(archive); }));
}

std::vector<std::string> list_models(const std::string& path) {
  return io::in_file(path, [&] { return list_pt2_models(io::Bytes::of_file(path)); });
}

std::vector<Tensor> Model::run(const std::vector<Tensor>& inputs) const {
  const ThreadLimit limit(impl_->threads);
  return impl_->run(inputs, impl_->executable.fresh_state());
}

std::vector<Tensor> Model::run(const NamedTensors& inputs) const {
  return run(impl_->in_order(inputs));
}

const std::vector<TensorInfo>& Model::inputs() const { return impl_->inputs; }
const std::vector<TensorInfo>& Model::outputs() const { return impl_->outputs; }

size_t Model::input_index(std::string_view name) const { return impl_->input_index(name); }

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
