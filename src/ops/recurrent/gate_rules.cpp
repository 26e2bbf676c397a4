#include <array>

#include "core/tensor_spec.h"
#include "ops/check_like.h"

namespace rush::rules {
namespace {

// Checks that `tensor` has `count` columns for each of the state's, and describes one like it.
TensorSpec beside(const TensorBase& state, const char* name, const TensorBase& tensor,
                  int64_t count = 1) {
  check(state.dim() == 2 && state.is_floating_point(),
        "expected a floating-point state of [batch, features], but got {} of sizes {}",
        state.dtype(), state.sizes());
  check_like(name, tensor, {state.size(0), checked_numel({count, state.size(1)})}, state.dtype());
  return TensorSpec::contiguous(tensor.sizes(), tensor.dtype());
}

}  // namespace

std::array<TensorSpec, 2> _lstm_gates(const TensorBase& gates, const TensorBase& memory) {
  beside(memory, "gates", gates, 4);
  const auto state = TensorSpec::contiguous(memory.sizes(), memory.dtype());
  return {state, state};
}

std::array<TensorSpec, 2> _lstm_gates_backward(const TensorBase& of_hidden,
                                               const TensorBase& of_next, const TensorBase& gates,
                                               const TensorBase& memory) {
  beside(memory, "of_hidden", of_hidden);
  return {beside(memory, "gates", gates, 4), beside(memory, "of_next", of_next)};
}

TensorSpec _gru_gates(const TensorBase& input_gates, const TensorBase& hidden_gates,
                      const TensorBase& hidden) {
  beside(hidden, "input_gates", input_gates, 3);
  beside(hidden, "hidden_gates", hidden_gates, 3);
  return TensorSpec::contiguous(hidden.sizes(), hidden.dtype());
}

std::array<TensorSpec, 3> _gru_gates_backward(const TensorBase& grad, const TensorBase& input_gates,
                                              const TensorBase& hidden_gates,
                                              const TensorBase& hidden) {
  return {beside(hidden, "input_gates", input_gates, 3),
          beside(hidden, "hidden_gates", hidden_gates, 3), beside(hidden, "the gradient", grad)};
}

}  // namespace rush::rules
