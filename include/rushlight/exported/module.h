#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <rushlight/model.h>
#include <rushlight/nn/module.h>

namespace rush {
namespace detail {
struct TrainableProgram;
}

/// A model that `torch.export` saved, with its parameters and buffers under their original names.
/// Dropout and batch norm stay in the mode that they were exported in, whatever `train` is told.
class ExportedModuleImpl : public nn::Module {
 public:
  /// For `load_module`. `weights` has a tensor for each of the program's.
  ExportedModuleImpl(std::shared_ptr<const detail::TrainableProgram> program,
                     std::vector<Tensor> weights);

  /// Takes and gives what `Model::run` does, but records gradients and keeps what it writes to its
  /// buffers.
  std::vector<Tensor> forward(const std::vector<Tensor>& inputs);
  std::vector<Tensor> forward(std::initializer_list<Tensor> inputs) {
    return forward(std::vector<Tensor>(inputs));
  }
  std::vector<Tensor> forward(const NamedTensors& inputs);

  // As those of a `Model`.
  const std::vector<TensorInfo>& inputs() const;
  const std::vector<TensorInfo>& outputs() const;
  size_t input_index(std::string_view name) const;
  size_t output_index(std::string_view name) const;
  std::vector<Tensor> example_inputs() const;

  /// Writes a `.pt2` with the present weights, whole or not at all. It may replace the one that was
  /// loaded.
  void save(const std::string& path) const;
  using Module::save;

  /// These also move its constants, and the tensors that its graph makes.
  void to(Device device, bool non_blocking = false) override;
  void to(Device device, ScalarType dtype, bool non_blocking = false) override;
  using Module::to;

  std::shared_ptr<Module> clone(const std::optional<Device>& device = std::nullopt) const override;

 private:
  void check_weights() const;

  std::shared_ptr<const detail::TrainableProgram> program_;
  std::vector<Tensor> weights_;
  Device device_ = kCPU;
};

RUSH_MODULE(ExportedModule);

/// Loads a `.pt2` archive for training. `model_name` is as in `LoadOptions`.
ExportedModule load_module(const std::string& path, const std::string& model_name = {});
/// The same, from an archive's bytes, which are not needed afterwards.
ExportedModule load_module_from_memory(std::string_view archive,
                                       const std::string& model_name = {});

}  // namespace rush
