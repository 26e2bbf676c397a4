// The cells of LSTMs and GRUs. A row of gates has a run of the state's width for each.

#include "backends/vulkan/primitives/term.h"
#include "kernels/_gru_gates.h"
#include "kernels/_gru_gates_backward.h"
#include "kernels/_lstm_gates.h"
#include "kernels/_lstm_gates_backward.h"

namespace rush::vulkan_backend {
namespace {

View lstm_gate(const TensorBase& gates, int64_t index) {
  return View(gates).split(1, 4).selected(1, index);
}
View gru_gate(const TensorBase& gates, int64_t index) {
  return View(gates).split(1, 3).selected(1, index);
}

struct LstmCell {
  LstmCell(const TensorBase& gates, const TensorBase& memory)
      : input(sigmoid(lstm_gate(gates, 0))),
        forget(sigmoid(lstm_gate(gates, 1))),
        candidate(tanh(lstm_gate(gates, 2))),
        output(sigmoid(lstm_gate(gates, 3))),
        next(multiply_add(input * candidate, forget, memory)),
        squashed(tanh(next)) {}

  Term input;
  Term forget;
  Term candidate;
  Term output;
  Term next;
  Term squashed;
};

void lstm_gates(const TensorBase& gates, const TensorBase& memory, const TensorBase& hidden,
                const TensorBase& next) {
  const LstmCell cell(gates, memory);
  assign({{next, cell.next}, {hidden, cell.output * cell.squashed}});
}

// Both take a gradient and the function's result.
Term before_sigmoid(const Term& grad, const Term& y) { return grad * y * (1 - y); }
Term before_tanh(const Term& grad, const Term& y) { return grad * (1 - y * y); }

void lstm_gates_backward(const TensorBase& of_hidden, const TensorBase& of_next,
                         const TensorBase& gates, const TensorBase& memory,
                         const TensorBase& of_gates, const TensorBase& of_memory) {
  const LstmCell cell(gates, memory);
  const Term total = stored(of_next + before_tanh(of_hidden * cell.output, cell.squashed));
  assign({{lstm_gate(of_gates, 0), before_sigmoid(total * cell.candidate, cell.input)},
          {lstm_gate(of_gates, 2), before_tanh(total * cell.input, cell.candidate)},
          {lstm_gate(of_gates, 1), before_sigmoid(total * memory, cell.forget)},
          {of_memory, total * cell.forget},
          {lstm_gate(of_gates, 3), before_sigmoid(of_hidden * cell.squashed, cell.output)}});
}

struct GruCell {
  GruCell(const TensorBase& by_input, const TensorBase& by_hidden, const TensorBase& hidden)
      : reset(sigmoid(Term(gru_gate(by_input, 0)) + gru_gate(by_hidden, 0))),
        update(sigmoid(Term(gru_gate(by_input, 1)) + gru_gate(by_hidden, 1))),
        recalled(gru_gate(by_hidden, 2)),
        candidate(tanh(multiply_add(gru_gate(by_input, 2), reset, recalled))),
        gap(hidden - candidate) {}

  Term reset;
  Term update;
  Term recalled;
  Term candidate;
  Term gap;
};

void gru_gates(const TensorBase& input_gates, const TensorBase& hidden_gates,
               const TensorBase& hidden, const TensorBase& next) {
  const GruCell cell(input_gates, hidden_gates, hidden);
  assign(next, multiply_add(cell.candidate, cell.update, cell.gap));
}

void gru_gates_backward(const TensorBase& grad, const TensorBase& input_gates,
                        const TensorBase& hidden_gates, const TensorBase& hidden,
                        const TensorBase& of_input_gates, const TensorBase& of_hidden_gates,
                        const TensorBase& of_hidden) {
  const GruCell cell(input_gates, hidden_gates, hidden);
  const Term of_candidate = stored(before_tanh(grad - grad * cell.update, cell.candidate));
  const Term of_reset = before_sigmoid(of_candidate * cell.recalled, cell.reset);
  assign({{gru_gate(of_input_gates, 0), of_reset},
          {gru_gate(of_hidden_gates, 2), of_candidate * cell.reset},
          {gru_gate(of_input_gates, 1), before_sigmoid(grad * cell.gap, cell.update)},
          {gru_gate(of_input_gates, 2), of_candidate},
          {of_hidden, grad * cell.update}});
  const auto first_two = [&](const View& gates) {
    return gates.narrowed(1, 0, 2 * hidden.size(1));
  };
  assign(first_two(of_hidden_gates), first_two(of_input_gates));
}

template <class... Others>
bool is_real(const TensorBase& first, Others... /*others*/) {
  return first.is_floating_point();
}

}  // namespace

void register_recurrent_gate_kernels() {
  kernels::_gru_gates.set(kVulkan, gru_gates, is_real);
  kernels::_gru_gates_backward.set(kVulkan, gru_gates_backward, is_real);
  kernels::_lstm_gates.set(kVulkan, lstm_gates, is_real);
  kernels::_lstm_gates_backward.set(kVulkan, lstm_gates_backward, is_real);
}

}  // namespace rush::vulkan_backend
