#pragma once

#include <vector>

#include <rushlight/detail/optimizer_fields.h>

namespace rush::optim {

struct RMSpropOptions : OptimizerCloneableOptions<RMSpropOptions, rush::detail::BuiltInOptions> {
  RMSpropOptions() { lr_.value = 1e-2; }
  RMSpropOptions(double lr) { set_lr(lr); }
  RUSH_OPTION_ACCESSORS(double, lr);
  RUSH_OPTION(double, alpha) { 0.99 };
  RUSH_OPTION(double, eps) { 1e-8 };
  RUSH_OPTION(double, weight_decay) { 0 };
  RUSH_OPTION(double, momentum) { 0 };
  RUSH_OPTION(bool, centered) { false };

  const char* kind() const override { return "RMSprop"; }
  std::vector<rush::detail::OptimizerField> fields() override;
  void validate() const override;
};

struct RMSpropParamState
    : OptimizerCloneableParamState<RMSpropParamState, rush::detail::BuiltInState> {
  RUSH_ARG(int64_t, step) = 0;
  RUSH_ARG(Tensor, square_avg);
  RUSH_ARG(Tensor, momentum_buffer);
  RUSH_ARG(Tensor, grad_avg);

  std::vector<rush::detail::OptimizerField> fields() override;
};

class RMSprop : public Optimizer {
 public:
  explicit RMSprop(const std::vector<OptimizerParamGroup>& param_groups,
                   RMSpropOptions defaults = {});
  explicit RMSprop(std::vector<Tensor> params, RMSpropOptions defaults = {});

  Tensor step(LossClosure closure = nullptr) override;
  void save(serialize::OutputArchive& archive) const override;
  void load(serialize::InputArchive& archive) override;
};

}  // namespace rush::optim
