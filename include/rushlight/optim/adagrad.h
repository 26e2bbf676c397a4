#pragma once

#include <vector>

#include <rushlight/detail/optimizer_fields.h>

namespace rush::optim {

struct AdagradOptions : OptimizerCloneableOptions<AdagradOptions, rush::detail::BuiltInOptions> {
  AdagradOptions() { lr_.value = 1e-2; }
  AdagradOptions(double lr) { set_lr(lr); }
  RUSH_OPTION_ACCESSORS(double, lr);
  RUSH_OPTION(double, lr_decay) { 0 };
  RUSH_OPTION(double, weight_decay) { 0 };
  RUSH_OPTION(double, initial_accumulator_value) { 0 };
  RUSH_OPTION(double, eps) { 1e-10 };

  const char* kind() const override { return "Adagrad"; }
  std::vector<rush::detail::OptimizerField> fields() override;
  void validate() const override;
};

struct AdagradParamState
    : OptimizerCloneableParamState<AdagradParamState, rush::detail::BuiltInState> {
  RUSH_ARG(Tensor, sum);
  RUSH_ARG(int64_t, step) = 0;

  std::vector<rush::detail::OptimizerField> fields() override;
};

class Adagrad : public Optimizer {
 public:
  explicit Adagrad(const std::vector<OptimizerParamGroup>& param_groups,
                   AdagradOptions defaults = {});
  explicit Adagrad(std::vector<Tensor> params, AdagradOptions defaults = {});

  Tensor step(LossClosure closure = nullptr) override;
  void save(serialize::OutputArchive& archive) const override;
  void load(serialize::InputArchive& archive) override;
};

}  // namespace rush::optim
