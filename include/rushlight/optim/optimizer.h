#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include <rushlight/serialize/archive.h>
#include <rushlight/tensor.h>

namespace rush::optim {

/// What an optimizer remembers about one parameter. The methods throw unless overridden.
class OptimizerParamState {
 public:
  OptimizerParamState() = default;
  OptimizerParamState(const OptimizerParamState&) = default;
  OptimizerParamState& operator=(const OptimizerParamState&) = default;
  virtual ~OptimizerParamState();

  virtual std::unique_ptr<OptimizerParamState> clone() const;
  virtual void serialize(serialize::InputArchive& archive);
  virtual void serialize(serialize::OutputArchive& archive) const;
};

template <class Derived, class Base = OptimizerParamState>
class OptimizerCloneableParamState : public Base {
 public:
  std::unique_ptr<OptimizerParamState> clone() const override {
    // `make_unique` would instantiate a `unique_ptr` for each class, in every program.
    return std::unique_ptr<OptimizerParamState>(new Derived(static_cast<const Derived&>(*this)));
  }
};

/// The settings of an optimizer, or of one group. The public methods throw unless overridden.
class OptimizerOptions {
 public:
  OptimizerOptions() = default;
  OptimizerOptions(const OptimizerOptions&) = default;
  OptimizerOptions& operator=(const OptimizerOptions&) = default;
  virtual ~OptimizerOptions();

  virtual std::unique_ptr<OptimizerOptions> clone() const;
  virtual void serialize(serialize::InputArchive& archive);
  virtual void serialize(serialize::OutputArchive& archive) const;
  virtual double get_lr() const;
  virtual void set_lr(double lr);

 private:
  friend class Optimizer;
  /// Takes from `defaults` the options that were not set, and throws if the result is invalid.
  virtual void complete_from(const OptimizerOptions& /*defaults*/) {}
};

template <class Derived, class Base = OptimizerOptions>
class OptimizerCloneableOptions : public Base {
 public:
  std::unique_ptr<OptimizerOptions> clone() const override {
    return std::unique_ptr<OptimizerOptions>(new Derived(static_cast<const Derived&>(*this)));
  }
};

/// Parameters that share their options.
class OptimizerParamGroup {
 public:
  OptimizerParamGroup(std::vector<Tensor> params);
  OptimizerParamGroup(std::vector<Tensor> params, std::unique_ptr<OptimizerOptions> options);
  OptimizerParamGroup(const OptimizerParamGroup& other);
  OptimizerParamGroup(OptimizerParamGroup&&) noexcept;
  OptimizerParamGroup& operator=(OptimizerParamGroup&&) noexcept;
  ~OptimizerParamGroup();

  bool has_options() const { return options_ != nullptr; }
  OptimizerOptions& options();
  const OptimizerOptions& options() const;
  void set_options(std::unique_ptr<OptimizerOptions> options);
  std::vector<Tensor>& params() { return params_; }
  const std::vector<Tensor>& params() const { return params_; }

  /// The learning rate that the group had when a scheduler first saw it.
  std::optional<double>& initial_lr() { return initial_lr_; }
  const std::optional<double>& initial_lr() const { return initial_lr_; }

 protected:
  std::vector<Tensor> params_;
  std::unique_ptr<OptimizerOptions> options_;

 private:
  std::optional<double> initial_lr_;
};

class Optimizer {
 public:
  using LossClosure = std::function<Tensor()>;
  /// The key is the parameter's `unsafeGetTensorImpl()`.
  using State = std::unordered_map<void*, std::unique_ptr<OptimizerParamState>>;

  explicit Optimizer(const std::vector<OptimizerParamGroup>& param_groups,
                     std::unique_ptr<OptimizerOptions> defaults);
  explicit Optimizer(std::vector<Tensor> parameters, std::unique_ptr<OptimizerOptions> defaults);
  Optimizer(Optimizer&&) noexcept;
  Optimizer& operator=(Optimizer&&) noexcept;
  virtual ~Optimizer();

  /// The group inherits each option that it does not set. A parameter that it lists twice is kept
  /// once, and one that another group has is an error.
  void add_param_group(const OptimizerParamGroup& param_group);

  /// Updates the parameters that have a gradient. `closure`, if given, is called first to compute
  /// the gradients, and its loss is returned.
  virtual Tensor step(LossClosure closure = nullptr) = 0;
  void zero_grad(bool set_to_none = true);

  /// These two mean the first group.
  void add_parameters(const std::vector<Tensor>& parameters);
  std::vector<Tensor>& parameters();
  const std::vector<Tensor>& parameters() const;
  /// The number of parameters in all groups.
  size_t size() const noexcept;

  OptimizerOptions& defaults() noexcept { return *defaults_; }
  const OptimizerOptions& defaults() const noexcept { return *defaults_; }
  std::vector<OptimizerParamGroup>& param_groups() noexcept { return param_groups_; }
  const std::vector<OptimizerParamGroup>& param_groups() const noexcept { return param_groups_; }
  State& state() noexcept { return state_; }
  const State& state() const noexcept { return state_; }

  /// A subclass with state overrides both, and calls `optim::serialize` in them.
  virtual void save(serialize::OutputArchive& archive) const;
  virtual void load(serialize::InputArchive& archive);

 protected:
  /// The opening of a `step`: completes and checks options that changed, and calls the closure, if
  /// any, with gradients on.
  Tensor begin_step(const LossClosure& closure);

  std::vector<OptimizerParamGroup> param_groups_;
  State state_;
  std::unique_ptr<OptimizerOptions> defaults_;

 private:
  void complete_options(OptimizerParamGroup& group) const;
};

serialize::OutputArchive& operator<<(serialize::OutputArchive& archive, const Optimizer& optimizer);
serialize::InputArchive& operator>>(serialize::InputArchive& archive, Optimizer& optimizer);

}  // namespace rush::optim

namespace rush::detail {
void save_optimizer(serialize::OutputArchive& archive, const optim::Optimizer& optimizer);
void load_optimizer(serialize::InputArchive& archive, optim::Optimizer& optimizer,
                    std::unique_ptr<optim::OptimizerParamState> (*make_state)());
}  // namespace rush::detail

namespace rush::optim {

/// Writes every group's options and every parameter's state, by position.
template <class ParamState, class Options>
void serialize(serialize::OutputArchive& archive, const Optimizer& optimizer) {
  rush::detail::save_optimizer(archive, optimizer);
}

/// Reads them back. If the archive does not fit, it throws and leaves the optimizer as it was.
template <class ParamState, class Options>
void serialize(serialize::InputArchive& archive, Optimizer& optimizer) {
  rush::detail::load_optimizer(archive, optimizer, []() -> std::unique_ptr<OptimizerParamState> {
    return std::make_unique<ParamState>();
  });
}

}  // namespace rush::optim
