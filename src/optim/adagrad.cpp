#include <rushlight/optim/adagrad.h>

#include "internal_ops/_adagrad_update.h"
#include "optim/update.h"

namespace rush::optim {

Fields AdagradOptions::fields() {
  return {{"lr", lr_},
          {"lr_decay", lr_decay_},
          {"weight_decay", weight_decay_},
          {"initial_accumulator_value", initial_accumulator_value_},
          {"eps", eps_}};
}

void AdagradOptions::validate() const {
  check_not_negative("lr_decay", lr_decay());
  check_not_negative("weight_decay", weight_decay());
  check_not_negative("initial_accumulator_value", initial_accumulator_value());
  check_not_negative("eps", eps());
}

Fields AdagradParamState::fields() { return {{"step", step()}, {"sum", sum()}}; }

Adagrad::Adagrad(const std::vector<OptimizerParamGroup>& param_groups, AdagradOptions defaults)
    : Optimizer(param_groups, defaults.clone()) {
  // As in PyTorch, this optimizer has its state before the first step.
  const NoGradGuard no_grad;
  for (const OptimizerParamGroup& group : param_groups_) {
    for (const Tensor& parameter : group.params()) {
      real_state(state_of<AdagradParamState>(*this, parameter).sum(), parameter,
                 options_of<AdagradOptions>(group).initial_accumulator_value());
    }
  }
}

Adagrad::Adagrad(std::vector<Tensor> params, AdagradOptions defaults)
    : Adagrad(std::vector{OptimizerParamGroup(std::move(params))}, std::move(defaults)) {}

Tensor Adagrad::step(LossClosure closure) {
  Tensor loss = begin_step(closure);
  for_each_gradient<AdagradOptions>(*this, [&](const Tensor& parameter, const auto& options) {
    auto& state = state_of<AdagradParamState>(*this, parameter);
    const double lr = options.lr() / (1 + static_cast<double>(state.step()) * options.lr_decay());
    _adagrad_update_(as_real(parameter), real_gradient(parameter),
                     real_state(state.sum(), parameter, options.initial_accumulator_value()), lr,
                     options.weight_decay(), options.eps());
    ++state.step();
  });
  return loss;
}

void Adagrad::save(serialize::OutputArchive& archive) const {
  serialize<AdagradParamState, AdagradOptions>(archive, *this);
}

void Adagrad::load(serialize::InputArchive& archive) {
  serialize<AdagradParamState, AdagradOptions>(archive, *this);
}

}  // namespace rush::optim
