#include <rushlight/optim/rmsprop.h>

#include "internal_ops/_rmsprop_update.h"
#include "optim/update.h"

namespace rush::optim {

Fields RMSpropOptions::fields() {
  return {{"lr", lr_},
          {"alpha", alpha_},
          {"eps", eps_},
          {"weight_decay", weight_decay_},
          {"momentum", momentum_},
          {"centered", centered_}};
}

void RMSpropOptions::validate() const {
  check_not_negative("alpha", alpha());
  check_not_negative("eps", eps());
  check_not_negative("weight_decay", weight_decay());
  check_not_negative("momentum", momentum());
}

Fields RMSpropParamState::fields() {
  return {{"step", step()},
          {"square_avg", square_avg()},
          {"momentum_buffer", momentum_buffer()},
          {"grad_avg", grad_avg()}};
}

RMSprop::RMSprop(const std::vector<OptimizerParamGroup>& param_groups, RMSpropOptions defaults)
    : Optimizer(param_groups, defaults.clone()) {}

RMSprop::RMSprop(std::vector<Tensor> params, RMSpropOptions defaults)
    : RMSprop(std::vector{OptimizerParamGroup(std::move(params))}, std::move(defaults)) {}

Tensor RMSprop::step(LossClosure closure) {
  Tensor loss = begin_step(closure);
  for_each_gradient<RMSpropOptions>(*this, [&](const Tensor& parameter, const auto& options) {
    auto& state = state_of<RMSpropParamState>(*this, parameter);
    _rmsprop_update_(
        as_real(parameter), real_gradient(parameter), real_state(state.square_avg(), parameter),
        real_state_if(options.centered(), state.grad_avg(), parameter),
        real_state_if(options.momentum() > 0, state.momentum_buffer(), parameter), options.lr(),
        options.weight_decay(), options.alpha(), options.momentum(), options.eps());
    ++state.step();
  });
  return loss;
}

void RMSprop::save(serialize::OutputArchive& archive) const {
  serialize<RMSpropParamState, RMSpropOptions>(archive, *this);
}

void RMSprop::load(serialize::InputArchive& archive) {
  serialize<RMSpropParamState, RMSpropOptions>(archive, *this);
}

}  // namespace rush::optim
