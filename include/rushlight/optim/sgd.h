#pragma once

#include <vector>

#include <rushlight/detail/optimizer_fields.h>

namespace rush::optim {

struct SGDOptions : OptimizerCloneableOptions<SGDOptions, rush::detail::BuiltInOptions> {
  SGDOptions() = default;
  SGDOptions(double lr) { set_lr(lr); }
  RUSH_OPTION_ACCESSORS(double, lr);
  RUSH_OPTION(double, momentum) { 0 };
  RUSH_OPTION(double, dampening) { 0 };
  RUSH_OPTION(double, weight_decay) { 0 };
  RUSH_OPTION(bool, nesterov) { false };

  const char* kind() const override { return "SGD"; }
  std::vector<rush::detail::OptimizerField> fields() override;
  void validate() const override;
};

struct SGDParamState : OptimizerCloneableParamState<SGDParamState, rush::detail::BuiltInState> {
  RUSH_ARG(Tensor, momentum_buffer);

  std::vector<rush::detail::OptimizerField> fields() override;
};

class SGD : public Optimizer {
 public:
  explicit SGD(const std::vector<OptimizerParamGroup>& param_groups, SGDOptions defaults);
  explicit SGD(std::vector<Tensor> params, SGDOptions defaults);

  Tensor step(LossClosure closure = nullptr) override;
  void save(serialize::OutputArchive& archive) const override;
  void load(serialize::InputArchive& archive) override;
};

}  // namespace rush::optim
