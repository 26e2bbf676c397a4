#include <rushlight/model.h>

#include "core/cancellation.h"
#include "core/check.h"
#include "core/thread_pool.h"
#include "io/error_context.h"
#include "io/pt2.h"
#include "runtime/load_checks.h"
#include "runtime/model_impl.h"
#include "runtime/plain_modes.h"

namespace rush {
namespace {

std::shared_ptr<detail::ModelImpl> load(std::string_view source, const LoadOptions& options,
                                        FunctionRef<io::Bytes()> read) {
  check_options(options);
  const ThreadLimit limit(options.threads);
  const LastingTensors lasting;
  auto model = io::in_file(source, [&] {
    ExportedProgram program = read_pt2(read(), options.model_name, Verification::Deferred);
    check_program(program, options);
    return std::make_shared<detail::ModelImpl>(source, std::move(program), options);
  });
  // Folding leaves blocks behind that no run will ask for.
  empty_cache();
  return model;
}

// Keeps to the model's threads, and names it in errors.
template <class Work>
auto on_behalf_of(const detail::ModelImpl& model, const Work& work) try {
  const ThreadLimit limit(model.threads);
  return work();
} catch (Error& error) {
  error.add_context(model.shown_path);
  throw;
}

}  // namespace

namespace detail {

ModelImpl::ModelImpl(std::string_view source, ExportedProgram program, const LoadOptions& options)
    : ModelInterface(source, program),
      threads(options.threads),
      executable(std::move(program), options) {}

std::vector<Tensor> ModelImpl::run(const std::vector<Tensor>& arguments, const Stack* state,
                                   const RunOptions& options) const {
  return on_behalf_of(*this, [&] {
    check<NotImplementedError>((active_layers(0) & bit_of(Layer::Recorder)) == 0,
                               "a trace cannot see into a Model. Load it with load_module");
    const CancellationScope cancellation(options.cancel);
    const std::vector<TensorBase> tensors(arguments.begin(), arguments.end());
    std::vector<Tensor> results;
    for (TensorBase& result :
         state != nullptr ? executable.run(tensors, *state) : executable.run(tensors)) {
      results.emplace_back(std::move(result));
    }
    return results;
  });
}

std::shared_ptr<ModelImpl> load_model_impl(const std::string& path, const LoadOptions& options) {
  return load(path, options, [&] { return io::Bytes::of_file(path); });
}

}  // namespace detail

Model load_model(const std::string& path, const LoadOptions& options) {
  return Model(detail::load_model_impl(path, options));
}

Model load_model_from_memory(std::string_view archive, const LoadOptions& options) {
  return Model(load("<memory>", options, [&] { return io::Bytes::copy_of(archive); }));
}

std::vector<std::string> list_models(const std::string& path) {
  return io::in_file(path, [&] { return list_pt2_models(io::Bytes::of_file(path)); });
}

std::vector<Tensor> Model::run(const std::vector<Tensor>& inputs) const {
  return run(inputs, RunOptions());
}

std::vector<Tensor> Model::run(const std::vector<Tensor>& inputs, const RunOptions& options) const {
  return impl_->run(inputs, nullptr, options);
}

std::vector<Tensor> Model::run(const NamedTensors& inputs) const {
  return run(impl_->in_order(inputs));
}

const std::vector<TensorInfo>& Model::inputs() const { return impl_->inputs; }
const std::vector<TensorInfo>& Model::outputs() const { return impl_->outputs; }

size_t Model::input_index(std::string_view name) const { return impl_->input_index(name); }

size_t Model::output_index(std::string_view name) const { return impl_->output_index(name); }

std::vector<Tensor> Model::example_inputs() const {
  std::vector<Tensor> inputs = impl_->example_inputs();
  for (Tensor& input : inputs) input = input.to(impl_->executable.device());
  return inputs;
}

const std::vector<WeightInfo>& Model::weights() const { return impl_->executable.weights(); }

Tensor Model::weight(std::string_view name, WeightSet set) const {
  return on_behalf_of(*impl_, [&] { return Tensor(impl_->executable.weight(name, set)); });
}

void Model::update_weights(const NamedTensors& weights, const UpdateOptions& options) {
  on_behalf_of(*impl_, [&] { impl_->executable.update_weights(weights, options); });
}

void Model::swap_weights() {
  on_behalf_of(*impl_, [&] { impl_->executable.swap_weights(); });
}

void Model::free_inactive_weights() {
  on_behalf_of(*impl_, [&] { impl_->executable.free_inactive_weights(); });
}

}  // namespace rush
