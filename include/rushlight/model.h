#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <rushlight/load_options.h>
#include <rushlight/run_options.h>
#include <rushlight/tensor.h>
#include <rushlight/weights.h>

namespace rush {
namespace detail {
class ModelImpl;
}

/// One dimension of an input or output.
struct DimensionInfo {
  /// "224", or a formula over symbols such as "2*s0 + 1".
  std::string expression;
  /// The sizes that it was exported for, both included. As in PyTorch, a dynamic dimension with a
  /// minimum of 2 also takes smaller sizes.
  int64_t min = 0;
  std::optional<int64_t> max;
};

/// An input or output of a model. A number is a 0-d tensor; None has an undefined dtype.
struct TensorInfo {
  std::string name;
  ScalarType dtype = ScalarType::Undefined;
  std::vector<DimensionInfo> dimensions;
};

/// A model that `torch.export` saved. Copies share it, and any number of threads may run it at
/// once. Every run starts from the same state; a `Session` keeps what runs write to it.
class Model {
 public:
  /// Inputs may have any strides. Their dtypes, sizes and the export's guards are checked. The
  /// outputs are in flattened order, and stay valid after the next run.
  std::vector<Tensor> run(const std::vector<Tensor>& inputs) const;
  std::vector<Tensor> run(std::initializer_list<Tensor> inputs) const {
    return run(std::vector<Tensor>(inputs));
  }
  std::vector<Tensor> run(const std::vector<Tensor>& inputs, const RunOptions& options) const;
  /// By name: `model.run({{"input_ids", ids}, {"attention_mask", mask}})`.
  std::vector<Tensor> run(const NamedTensors& inputs) const;

  /// What `run` takes. Constants that were fixed at export are not among them.
  const std::vector<TensorInfo>& inputs() const;
  const std::vector<TensorInfo>& outputs() const;
  /// These throw for an unknown name, and list the known ones. Outputs also go by "output_0",
  /// "output_1" and so on.
  size_t input_index(std::string_view name) const;
  size_t output_index(std::string_view name) const;

  /// Copies of the inputs that the model was exported with. Throws if the archive has none.
  std::vector<Tensor> example_inputs() const;

  /// The parameters, buffers and constants.
  const std::vector<WeightInfo>& weights() const;
  /// A copy of one, on the CPU. One that is folded, packed or unused needs `keep_weights`.
  Tensor weight(std::string_view name, WeightSet set = WeightSet::Active) const;

  // These may be called while other threads run the model: each run has one set from start to end.
  // A call that drops a set returns once no run uses it. A call that throws has changed nothing.

  /// Replaces some weights, and folds and packs what follows from them. Weights that are folded
  /// together must come together, unless the model was loaded with `keep_weights`. The inactive set
  /// starts from the active one after each swap.
  void update_weights(const NamedTensors& weights, const UpdateOptions& options = {});
  /// Makes the inactive set the active one, and the reverse.
  void swap_weights();
  void free_inactive_weights();

 private:
  friend Model load_model(const std::string& path, const LoadOptions& options);
  friend Model load_model_from_memory(std::string_view archive, const LoadOptions& options);
  friend class Session;
  explicit Model(std::shared_ptr<detail::ModelImpl> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<detail::ModelImpl> impl_;
};

/// Loads a `.pt2` archive, optimises its graph and packs its weights.
Model load_model(const std::string& path, const LoadOptions& options = {});
/// The same, from an archive's bytes, which are not needed afterwards.
Model load_model_from_memory(std::string_view archive, const LoadOptions& options = {});

/// The names of the models in an archive, sorted. `torch.export.save` writes one, named "model".
std::vector<std::string> list_models(const std::string& path);

}  // namespace rush
