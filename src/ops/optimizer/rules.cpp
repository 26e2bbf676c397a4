#include "core/check.h"
#include "ops/check_writable.h"

namespace rush::rules {

void optimizer_update(const TensorBase& self, const TensorBase& grad, const TensorBase& first,
                      const TensorBase& second, const TensorBase& third) {
  check(self.is_floating_point(), "the parameter must be floating-point, but is {}", self.dtype());
  check(grad.sizes() == self.sizes(), "the gradient has sizes {}, but its parameter has {}",
        grad.sizes(), self.sizes());
  check_writable(self);
  for (const TensorBase* state : {&first, &second, &third}) {
    if (!state->defined()) continue;
    check(state->sizes() == self.sizes(),
          "the optimizer's state has sizes {}, but its parameter has {}. Make a new optimizer "
          "after resizing a parameter.",
          state->sizes(), self.sizes());
    check_writable(*state);
  }
}

void optimizer_update(const TensorBase& self, const TensorBase& grad, const TensorBase& state) {
  optimizer_update(self, grad, state, {}, {});
}

}  // namespace rush::rules
