#pragma once

// What the built-in optimizers share.

#include <rushlight/autograd/grad_mode.h>
#include <rushlight/optim/optimizer.h>

#include "core/check.h"
#include "optim/fields.h"

namespace rush::optim {

using detail::check_not_negative;
using Fields = std::vector<detail::OptimizerField>;

/// A complex tensor as pairs of real numbers, which are then updated each on its own.
Tensor as_real(const Tensor& tensor);

/// The parameter's gradient, whatever its `grad_dtype`, in the form of `as_real(parameter)`.
Tensor real_gradient(const Tensor& parameter);

/// `as_real(state)`, which starts as `initial` in each real number, laid out as the parameter.
Tensor real_state(Tensor& state, const Tensor& parameter, double initial = 0);
std::optional<Tensor> real_state_if(bool used, Tensor& state, const Tensor& parameter);

template <class Options>
const Options& options_of(const OptimizerParamGroup& group) {
  const auto* options = dynamic_cast<const Options*>(&group.options());
  check<TypeError>(options != nullptr, "a parameter group has another optimizer's type of options");
  return *options;
}

template <class State>
State& state_of(Optimizer& optimizer, const Tensor& parameter) {
  std::unique_ptr<OptimizerParamState>& slot = optimizer.state()[&parameter.impl()];
  if (slot == nullptr) slot = std::make_unique<State>();
  auto* state = dynamic_cast<State*>(slot.get());
  check<TypeError>(state != nullptr, "a parameter has another optimizer's type of state");
  return *state;
}

/// Calls `update(parameter, options)`, unrecorded, for each parameter that has a gradient.
template <class Options, class Update>
void for_each_gradient(Optimizer& optimizer, const Update& update) {
  const NoGradGuard no_grad;
  for (const OptimizerParamGroup& group : optimizer.param_groups()) {
    const Options& options = options_of<Options>(group);
    for (const Tensor& parameter : group.params()) {
      if (parameter.grad().defined()) update(parameter, options);
    }
  }
}

}  // namespace rush::optim
