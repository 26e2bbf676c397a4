#include "optim/update.h"

#include <rushlight/ops/empty_like.h>
#include <rushlight/ops/view_as_real.h>

namespace rush::optim {

Tensor as_real(const Tensor& tensor) { return tensor.is_complex() ? view_as_real(tensor) : tensor; }

Tensor real_gradient(const Tensor& parameter) {
  const Tensor& grad = parameter.grad();
  if (!grad.is_complex() && !parameter.is_complex()) return grad;
  return as_real(grad.to(parameter.dtype()).resolve_conj());
}

Tensor real_state(Tensor& state, const Tensor& parameter, double initial) {
  if (!state.defined()) {
    // A state outlives the step, which may run in inference mode.
    const InferenceMode ordinary(false);
    state = empty_like(parameter.detach());
    as_real(state).fill_(initial);
  }
  return as_real(state);
}

std::optional<Tensor> real_state_if(bool used, Tensor& state, const Tensor& parameter) {
  return used ? std::optional(real_state(state, parameter)) : std::nullopt;
}

}  // namespace rush::optim
