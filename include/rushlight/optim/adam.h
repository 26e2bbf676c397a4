#pragma once

#include <tuple>
#include <vector>

#include <rushlight/detail/optimizer_fields.h>

namespace rush::optim {

struct AdamOptions : OptimizerCloneableOptions<AdamOptions, rush::detail::BuiltInOptions> {
  using betas_t = std::tuple<double, double>;

  AdamOptions() = default;
  AdamOptions(double lr) { set_lr(lr); }
  RUSH_OPTION_ACCESSORS(double, lr);
  RUSH_OPTION(betas_t, betas) { {0.9, 0.999} };
  RUSH_OPTION(double, eps) { 1e-8 };
  RUSH_OPTION(double, weight_decay) { 0 };
  RUSH_OPTION(bool, amsgrad) { false };

  const char* kind() const override { return "Adam"; }
  std::vector<rush::detail::OptimizerField> fields() override;
  void validate() const override;
};

struct AdamParamState : OptimizerCloneableParamState<AdamParamState, rush::detail::BuiltInState> {
  RUSH_ARG(int64_t, step) = 0;
  RUSH_ARG(Tensor, exp_avg);
  RUSH_ARG(Tensor, exp_avg_sq);
  RUSH_ARG(Tensor, max_exp_avg_sq);

  std::vector<rush::detail::OptimizerField> fields() override;
};

class Adam : public Optimizer {
 public:
  explicit Adam(const std::vector<OptimizerParamGroup>& param_groups, AdamOptions defaults = {});
  explicit Adam(std::vector<Tensor> params, AdamOptions defaults = {});

  Tensor step(LossClosure closure = nullptr) override;
  void save(serialize::OutputArchive& archive) const override;
  void load(serialize::InputArchive& archive) override;
};

struct AdamWOptions : OptimizerCloneableOptions<AdamWOptions, rush::detail::BuiltInOptions> {
  using betas_t = std::tuple<double, double>;

  AdamWOptions() = default;
  AdamWOptions(double lr) { set_lr(lr); }
  RUSH_OPTION_ACCESSORS(double, lr);
  RUSH_OPTION(betas_t, betas) { {0.9, 0.999} };
  RUSH_OPTION(double, eps) { 1e-8 };
  RUSH_OPTION(double, weight_decay) { 1e-2 };
  RUSH_OPTION(bool, amsgrad) { false };

  const char* kind() const override { return "AdamW"; }
  std::vector<rush::detail::OptimizerField> fields() override;
  void validate() const override;
};

struct AdamWParamState : OptimizerCloneableParamState<AdamWParamState, rush::detail::BuiltInState> {
  RUSH_ARG(int64_t, step) = 0;
  RUSH_ARG(Tensor, exp_avg);
  RUSH_ARG(Tensor, exp_avg_sq);
  RUSH_ARG(Tensor, max_exp_avg_sq);

  std::vector<rush::detail::OptimizerField> fields() override;
};

/// Adam whose weight decay shrinks the parameter, and does not pass through the moments.
class AdamW : public Optimizer {
 public:
  explicit AdamW(const std::vector<OptimizerParamGroup>& param_groups, AdamWOptions defaults = {});
  explicit AdamW(std::vector<Tensor> params, AdamWOptions defaults = {});

  Tensor step(LossClosure closure = nullptr) override;
  void save(serialize::OutputArchive& archive) const override;
  void load(serialize::InputArchive& archive) override;
};

}  // namespace rush::optim
