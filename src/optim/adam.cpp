#include <rushlight/optim/adam.h>

#include "internal_ops/_adam_update.h"
#include "optim/update.h"

namespace rush::optim {
namespace {

template <class Options>
void validate_adam(const Options& options) {
  const auto [first, second] = options.betas();
  check<ValueError>(first >= 0 && first < 1 && second >= 0 && second < 1,
                    "betas must be at least 0 and below 1, but are {} and {}", first, second);
  check_not_negative("eps", options.eps());
  check_not_negative("weight_decay", options.weight_decay());
}

template <class State>
Fields adam_fields(State& state) {
  return {{"step", state.step()},
          {"exp_avg", state.exp_avg()},
          {"exp_avg_sq", state.exp_avg_sq()},
          {"max_exp_avg_sq", state.max_exp_avg_sq()}};
}

template <class Options, class State>
void step_adam(Optimizer& optimizer) {
  for_each_gradient<Options>(optimizer, [&](const Tensor& parameter, const Options& options) {
    auto& state = state_of<State>(optimizer, parameter);
    const auto [beta1, beta2] = options.betas();
    _adam_update_(as_real(parameter), real_gradient(parameter),
                  real_state(state.exp_avg(), parameter), real_state(state.exp_avg_sq(), parameter),
                  real_state_if(options.amsgrad(), state.max_exp_avg_sq(), parameter), options.lr(),
                  options.weight_decay(), std::is_same_v<Options, AdamWOptions>, beta1, beta2,
                  options.eps(), state.step() + 1);
    ++state.step();
  });
}

}  // namespace

Fields AdamOptions::fields() {
  return {{"lr", lr_},
          {"betas", betas_},
          {"eps", eps_},
          {"weight_decay", weight_decay_},
          {"amsgrad", amsgrad_}};
}

void AdamOptions::validate() const { validate_adam(*this); }

Fields AdamParamState::fields() { return adam_fields(*this); }

Adam::Adam(const std::vector<OptimizerParamGroup>& param_groups, AdamOptions defaults)
    : Optimizer(param_groups, defaults.clone()) {}

Adam::Adam(std::vector<Tensor> params, AdamOptions defaults)
    : Adam(std::vector{OptimizerParamGroup(std::move(params))}, std::move(defaults)) {}

Tensor Adam::step(LossClosure closure) {
  Tensor loss = begin_step(closure);
  step_adam<AdamOptions, AdamParamState>(*this);
  return loss;
}

void Adam::save(serialize::OutputArchive& archive) const {
  serialize<AdamParamState, AdamOptions>(archive, *this);
}

void Adam::load(serialize::InputArchive& archive) {
  serialize<AdamParamState, AdamOptions>(archive, *this);
}

Fields AdamWOptions::fields() {
  return {{"lr", lr_},
          {"betas", betas_},
          {"eps", eps_},
          {"weight_decay", weight_decay_},
          {"amsgrad", amsgrad_}};
}

void AdamWOptions::validate() const { validate_adam(*this); }

Fields AdamWParamState::fields() { return adam_fields(*this); }

AdamW::AdamW(const std::vector<OptimizerParamGroup>& param_groups, AdamWOptions defaults)
    : Optimizer(param_groups, defaults.clone()) {}

AdamW::AdamW(std::vector<Tensor> params, AdamWOptions defaults)
    : AdamW(std::vector{OptimizerParamGroup(std::move(params))}, std::move(defaults)) {}

Tensor AdamW::step(LossClosure closure) {
  Tensor loss = begin_step(closure);
  step_adam<AdamWOptions, AdamWParamState>(*this);
  return loss;
}

void AdamW::save(serialize::OutputArchive& archive) const {
  serialize<AdamWParamState, AdamWOptions>(archive, *this);
}

void AdamW::load(serialize::InputArchive& archive) {
  serialize<AdamWParamState, AdamWOptions>(archive, *this);
}

}  // namespace rush::optim
