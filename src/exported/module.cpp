#include <algorithm>
#include <map>

#include <rushlight/exported/module.h>

#include "core/current_device.h"
#include "exported/trainable_program.h"
#include "io/error_context.h"
#include "io/pt2.h"
#include "io/pt2/archive.h"
#include "runtime/load_checks.h"
#include "runtime/plain_modes.h"
#include "runtime/weights.h"

namespace rush {
namespace {

// Modules are walked by recursion.
constexpr int64_t kDeepestName = 200;

bool is_parameter(const Weight& weight) { return weight.role == Weight::Role::Parameter; }

/// One handle for each tensor, however many names it has, so that it gets one gradient.
std::vector<Tensor> tied_handles(const Stack& tensors, const std::vector<Weight>& weights) {
  std::vector<Tensor> handles;
  std::multimap<const void*, size_t> by_address;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const Tensor tensor(tensors[i].to_tensor());
    const auto [first, last] = by_address.equal_range(tensor.data_ptr());
    const auto twin = std::find_if(first, last, [&](const auto& entry) {
      return weights[entry.second].role == weights[i].role &&
             is_same_view(handles[entry.second], tensor);
    });
    handles.push_back(twin == last ? tensor : handles[twin->second]);
    if (twin == last && tensor.numel() > 0) by_address.emplace(tensor.data_ptr(), i);
  }
  return handles;
}

/// Registers tensors under dotted names, making the modules on the way.
class ModuleTree {
 public:
  explicit ModuleTree(nn::Module& root) : modules_{{"", &root}} {}

  void add(const Weight& weight, const Tensor& tensor) {
    const std::string& name = weight.name;
    check<FileError>(std::count(name.begin(), name.end(), '.') < kDeepestName,
                     "its modules are nested more than {} deep", kDeepestName);
    const size_t start = name.rfind('.') + 1;
    nn::Module& owner = module_at(name.substr(0, start));
    if (is_parameter(weight)) {
      owner.register_parameter(name.substr(start), tensor, tensor.requires_grad());
    } else {
      owner.register_buffer(name.substr(start), tensor);
    }
  }

 private:
  /// `path` is empty, or ends in a dot.
  nn::Module& module_at(const std::string& path) {
    nn::Module*& module = modules_[path];
    if (module != nullptr) return *module;
    const std::string name = path.substr(0, path.size() - 1);
    const size_t start = name.rfind('.') + 1;
    nn::Module& parent = module_at(name.substr(0, start));
    module =
        parent.register_module(name.substr(start), std::make_shared<nn::Module>("Module")).get();
    return *module;
  }

  std::map<std::string, nn::Module*> modules_;
};

ExportedModule load_from(std::string_view source, const io::Bytes& file,
                         const std::string& model_name) {
  const LastingTensors lasting;
  ExportedProgram program = read_pt2(file, model_name);
  check_program(program, {});
  Stack tensors;
  for (const Weight& weight : program.weights) tensors.emplace_back(weight.tensor);
  copy_out_of_file(tensors, program);
  std::vector<Tensor> weights = tied_handles(tensors, program.weights);
  for (size_t i = 0; i < weights.size(); ++i) {
    if (program.weights[i].requires_grad) weights[i].requires_grad_();
  }
  io::pt2::ArchiveParts parts = io::pt2::Archive(file, model_name).parts();
  return std::make_shared<ExportedModuleImpl>(std::make_shared<const detail::TrainableProgram>(
                                                  source, std::move(program), std::move(parts)),
                                              std::move(weights));
}

size_t count_models(const std::string& path) try {
  return list_pt2_models(io::Bytes::of_file(path)).size();
} catch (const FileError&) {
  return 0;
}

}  // namespace

ExportedModuleImpl::ExportedModuleImpl(std::shared_ptr<const detail::TrainableProgram> program,
                                       std::vector<Tensor> weights)
    : Module("ExportedModule"), program_(std::move(program)), weights_(std::move(weights)) {
  ModuleTree tree(*this);
  for (size_t i = 0; i < weights_.size(); ++i) {
    if (program_->weights[i].in_state_dict) tree.add(program_->weights[i], weights_[i]);
  }
}

void ExportedModuleImpl::check_weights() const {
  const Graph& graph = program_->graph;
  for (size_t i = 0; i < weights_.size(); ++i) {
    const Tensor& tensor = weights_[i];
    const ValueInfo& exported = graph.values[graph.weights[i]];
    if (tensor.dtype() == exported.dtype && exported.example_sizes == tensor.sizes() &&
        tensor.device() == device_)
      continue;
    fail<ValueError>(
        "{} is now {} {} on {}, but the graph is for {} {} on {}. Move the whole module with to(), "
        "or "
        "change the model in Python and export it again",
        rush::quoted(program_->weights[i].name), tensor.dtype(), tensor.sizes(), tensor.device(),
        exported.dtype, IntArrayRef(exported.example_sizes), device_);
  }
}

std::vector<Tensor> ExportedModuleImpl::forward(const std::vector<Tensor>& inputs) try {
  check_weights();
  return program_->run(inputs, weights_, device_);
} catch (Error& error) {
  error.add_context(program_->interface.shown_path);
  throw;
}

std::vector<Tensor> ExportedModuleImpl::forward(const NamedTensors& inputs) {
  return forward(program_->interface.in_order(inputs));
}

const std::vector<TensorInfo>& ExportedModuleImpl::inputs() const {
  return program_->interface.inputs;
}

const std::vector<TensorInfo>& ExportedModuleImpl::outputs() const {
  return program_->interface.outputs;
}

size_t ExportedModuleImpl::input_index(std::string_view name) const {
  return program_->interface.input_index(name);
}

size_t ExportedModuleImpl::output_index(std::string_view name) const {
  return program_->interface.output_index(name);
}

std::vector<Tensor> ExportedModuleImpl::example_inputs() const {
  return program_->interface.example_inputs();
}

void ExportedModuleImpl::save(const std::string& path) const {
  io::in_file(path, [&] {
    check_weights();
    check<FileError>(count_models(path) <= 1,
                     "it holds several models, and the others would be lost. Save to another file");
    std::vector<Weight> weights = program_->weights;
    for (size_t i = 0; i < weights.size(); ++i) {
      weights[i].tensor = weights_[i];
      weights[i].requires_grad = is_parameter(weights[i]) && weights_[i].requires_grad();
    }
    os::OutputFile file(path);
    io::pt2::write_archive(io::sink_for(file), program_->parts, weights);
    file.commit();
  });
}

void ExportedModuleImpl::to(Device device, bool non_blocking) {
  check<NotImplementedError>(!device.is_meta(), "an exported module cannot run without its data");
  device = resolve_device(device);
  Module::to(device, non_blocking);
  for (const Tensor& tensor : weights_) {
    if (tensor.device() != device) tensor.set_data(tensor.detach().to(device));
  }
  device_ = device;
}

void ExportedModuleImpl::to(Device device, ScalarType dtype, bool non_blocking) {
  to(device, non_blocking);
  Module::to(dtype, non_blocking);
}

std::shared_ptr<nn::Module> ExportedModuleImpl::clone(const std::optional<Device>& device) const {
  check_weights();
  std::vector<Tensor> copies =
      tied_handles(copy_storages(Stack(weights_.begin(), weights_.end())), program_->weights);
  for (size_t i = 0; i < copies.size(); ++i) {
    if (is_parameter(program_->weights[i]) && weights_[i].requires_grad())
      copies[i].requires_grad_();
  }
  const auto copy = std::make_shared<ExportedModuleImpl>(program_, std::move(copies));
  copy->to(device.value_or(device_));
  copy->train(is_training());
  return copy;
}

ExportedModule load_module(const std::string& path, const std::string& model_name) {
  return io::in_file(path, [&] { return load_from(path, io::Bytes::of_file(path), model_name); });
}

ExportedModule load_module_from_memory(std::string_view archive, const std::string& model_name) {
  constexpr std::string_view kSource = "<memory>";
  return io::in_file(kSource,
                     [&] { return load_from(kSource, io::Bytes::copy_of(archive), model_name); });
}

}  // namespace rush
