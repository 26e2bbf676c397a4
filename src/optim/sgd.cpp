#include <rushlight/optim/sgd.h>

#include "internal_ops/_sgd_update.h"
#include "optim/update.h"

namespace rush::optim {

Fields SGDOptions::fields() {
  return {{"lr", lr_},
          {"momentum", momentum_},
          {"dampening", dampening_},
          {"weight_decay", weight_decay_},
          {"nesterov", nesterov_}};
}

void SGDOptions::validate() const {
  check_not_negative("momentum", momentum());
  check_not_negative("weight_decay", weight_decay());
}

Fields SGDParamState::fields() { return {{"momentum_buffer", momentum_buffer()}}; }

SGD::SGD(const std::vector<OptimizerParamGroup>& param_groups, SGDOptions defaults)
    : Optimizer(param_groups, defaults.clone()) {
  // Only the defaults: a group may turn momentum off, and still inherit `nesterov`.
  const auto& options = static_cast<const SGDOptions&>(*defaults_);
  check<ValueError>(!options.nesterov() || (options.momentum() > 0 && options.dampening() == 0),
                    "nesterov needs a momentum above 0 and no dampening, but they are {} and {}",
                    options.momentum(), options.dampening());
}

SGD::SGD(std::vector<Tensor> params, SGDOptions defaults)
    : SGD(std::vector{OptimizerParamGroup(std::move(params))}, std::move(defaults)) {}

Tensor SGD::step(LossClosure closure) {
  Tensor loss = begin_step(closure);
  for_each_gradient<SGDOptions>(*this, [&](const Tensor& parameter, const SGDOptions& options) {
    std::optional<Tensor> velocity;
    double dampening = 0;
    if (options.momentum() != 0) {
      Tensor& buffer = state_of<SGDParamState>(*this, parameter).momentum_buffer();
      // The first gradient is not dampened.
      if (buffer.defined()) dampening = options.dampening();
      velocity = real_state(buffer, parameter);
    }
    _sgd_update_(as_real(parameter), real_gradient(parameter), velocity, options.lr(),
                 options.weight_decay(), options.momentum(), dampening, options.nesterov());
  });
  return loss;
}

void SGD::save(serialize::OutputArchive& archive) const {
  serialize<SGDParamState, SGDOptions>(archive, *this);
}

void SGD::load(serialize::InputArchive& archive) {
  serialize<SGDParamState, SGDOptions>(archive, *this);
}

}  // namespace rush::optim
