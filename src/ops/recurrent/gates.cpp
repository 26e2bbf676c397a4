// The activations are analytic, so the backward formulas conjugate only their arguments.

#include <rushlight/ops/cat.h>
#include <rushlight/tensor_operators.h>

namespace rush::composite {
namespace {

Tensor gate_of(const Tensor& gates, int64_t index, const Tensor& state) {
  return gates.narrow(1, index * state.size(1), state.size(1));
}

// Both take the function's result.
Tensor sigmoid_slope(const Tensor& y) { return y * (1 - y); }
Tensor tanh_slope(const Tensor& y) { return 1 - y * y; }

struct LstmStep {
  LstmStep(const Tensor& gates, const Tensor& memory)
      : input(gate_of(gates, 0, memory).sigmoid()),
        forget(gate_of(gates, 1, memory).sigmoid()),
        candidate(gate_of(gates, 2, memory).tanh()),
        output(gate_of(gates, 3, memory).sigmoid()),
        next((forget * memory).addcmul(input, candidate)),
        squashed(next.tanh()) {}

  Tensor input;
  Tensor forget;
  Tensor candidate;
  Tensor output;
  Tensor next;
  Tensor squashed;
};

struct GruStep {
  GruStep(const Tensor& input_gates, const Tensor& hidden_gates, const Tensor& hidden)
      : reset((gate_of(input_gates, 0, hidden) + gate_of(hidden_gates, 0, hidden)).sigmoid()),
        update((gate_of(input_gates, 1, hidden) + gate_of(hidden_gates, 1, hidden)).sigmoid()),
        recalled(gate_of(hidden_gates, 2, hidden)),
        candidate(gate_of(input_gates, 2, hidden).addcmul(reset, recalled).tanh()),
        gap(hidden - candidate) {}

  Tensor reset;
  Tensor update;
  Tensor recalled;
  Tensor candidate;
  Tensor gap;
};

}  // namespace

std::tuple<Tensor, Tensor> _lstm_gates(const Tensor& gates, const Tensor& memory) {
  const LstmStep step(gates, memory);
  return {step.output * step.squashed, step.next};
}

std::tuple<Tensor, Tensor> _lstm_gates_backward(const Tensor& of_hidden, const Tensor& of_next,
                                                const Tensor& gates, const Tensor& memory) {
  const LstmStep step(gates.conj(), memory.conj());
  const Tensor total = of_next + of_hidden * step.output * tanh_slope(step.squashed);
  return {cat({total * step.candidate * sigmoid_slope(step.input),
               total * memory.conj() * sigmoid_slope(step.forget),
               total * step.input * tanh_slope(step.candidate),
               of_hidden * step.squashed * sigmoid_slope(step.output)},
              1),
          total * step.forget};
}

Tensor _gru_gates(const Tensor& input_gates, const Tensor& hidden_gates, const Tensor& hidden) {
  const GruStep step(input_gates, hidden_gates, hidden);
  return step.candidate.addcmul(step.update, step.gap);
}

std::tuple<Tensor, Tensor, Tensor> _gru_gates_backward(const Tensor& grad,
                                                       const Tensor& input_gates,
                                                       const Tensor& hidden_gates,
                                                       const Tensor& hidden) {
  const GruStep step(input_gates.conj(), hidden_gates.conj(), hidden.conj());
  const Tensor of_candidate = grad * (1 - step.update) * tanh_slope(step.candidate);
  const Tensor of_reset = of_candidate * step.recalled * sigmoid_slope(step.reset);
  const Tensor of_update = grad * step.gap * sigmoid_slope(step.update);
  return {cat({of_reset, of_update, of_candidate}, 1),
          cat({of_reset, of_update, of_candidate * step.reset}, 1), grad * step.update};
}

}  // namespace rush::composite
