#include "ops/recurrent/cell.h"

#include <rushlight/ops/linear.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "core/visit_dtype.h"
#include "internal_ops/_gru_gates.h"
#include "internal_ops/_lstm_gates.h"

namespace rush {
namespace {

int64_t gate_count(CellKind kind) {
  if (kind == CellKind::Lstm) return 4;
  return kind == CellKind::Gru ? 3 : 1;
}

// Checks an optional argument, and casts it to the dtype of the arithmetic.
Tensor widened(const char* name, const Tensor& tensor, ScalarType dtype) {
  if (!tensor.defined()) return {};
  check(tensor.dtype() == dtype, "{} must be {} like the input, but is {}", name, dtype,
        tensor.dtype());
  return tensor.to(compute_dtype(dtype));
}

void check_sizes(const char* name, const Tensor& tensor, IntArrayRef sizes) {
  if (!tensor.defined()) return;
  check(tensor.sizes() == sizes, "{} must have sizes {}, but has {}", name, sizes, tensor.sizes());
}

RecurrentState single_step(CellKind kind, const Tensor& input, const RecurrentState& state,
                           const CellWeights& weights) {
  check(input.dim() == 2, "expected an input of [batch, features], but got sizes {}",
        input.sizes());
  const RecurrentCell cell(kind, weights, input.dtype());
  cell.check_state(state, input.size(0));
  return cell
      .step(cell.input_gates(input.to(compute_dtype(input.dtype()))), widened_state(state, input))
      .map([&](const Tensor& part) { return part.to(input.dtype()); });
}

}  // namespace

RecurrentCell::RecurrentCell(CellKind kind, const CellWeights& weights, ScalarType dtype)
    : kind_(kind),
      weights_{widened("w_ih", weights.input, dtype), widened("w_hh", weights.hidden, dtype),
               widened("b_ih", weights.input_bias, dtype),
               widened("b_hh", weights.hidden_bias, dtype),
               widened("w_hr", weights.projection, dtype)} {
  check(isFloatingType(dtype) || isComplexType(dtype),
        "expected a floating-point input, but got {}", dtype);
  check(weights.input.dim() == 2 && weights.hidden.dim() == 2,
        "w_ih and w_hh must be matrices, but have sizes {} and {}", weights.input.sizes(),
        weights.hidden.sizes());
  width_ = weights.input.size(0) / gate_count(kind);
  const int64_t gates = width_ * gate_count(kind);
  const int64_t outputs = weights.projection.defined() ? weights.hidden.size(1) : width_;
  check_sizes("w_ih", weights.input, {gates, weights.input.size(1)});
  check_sizes("w_hh", weights.hidden, {gates, outputs});
  check_sizes("b_ih", weights.input_bias, {gates});
  check_sizes("b_hh", weights.hidden_bias, {gates});
  check_sizes("w_hr", weights.projection, {outputs, width_});

  // Both biases can join the input's gates, except where a GRU's reset gate scales one.
  if (kind != CellKind::Gru && weights.hidden_bias.defined()) {
    const Tensor bias = std::exchange(weights_.hidden_bias, Tensor());
    weights_.input_bias = weights_.input_bias.defined() ? weights_.input_bias + bias : bias;
  }
}

void RecurrentCell::check_state(const RecurrentState& state, int64_t batch) const {
  check_sizes("the hidden state", state.hidden, {batch, weights_.hidden.size(1)});
  check_sizes("the cell state", state.memory, {batch, width_});
}

Tensor RecurrentCell::input_gates(const Tensor& rows) const {
  return linear(rows, weights_.input, weights_.input_bias);
}

RecurrentState RecurrentCell::step(const Tensor& input_gates, const RecurrentState& state) const {
  // Autocast may have narrowed a product.
  const auto wide = [&](const Tensor& gates) { return gates.to(weights_.hidden.dtype()); };
  if (kind_ == CellKind::Gru) {
    const Tensor hidden_gates = linear(state.hidden, weights_.hidden, weights_.hidden_bias);
    return {_gru_gates(wide(input_gates), wide(hidden_gates), state.hidden), {}};
  }
  const Tensor gates = linear(state.hidden, weights_.hidden, input_gates);
  if (kind_ != CellKind::Lstm) return {kind_ == CellKind::Tanh ? gates.tanh() : gates.relu(), {}};
  const auto [hidden, memory] = _lstm_gates(wide(gates), state.memory);
  return {weights_.projection.defined() ? linear(hidden, weights_.projection) : hidden, memory};
}

RecurrentState lstm_state(TensorList hx) {
  check(hx.size() == 2 && hx[1].defined(),
        "hx must hold the hidden state and the cell state, but has {} tensors", hx.size());
  return {hx[0], hx[1]};
}

RecurrentState widened_state(const RecurrentState& state, const Tensor& input) {
  return state.map([&](const Tensor& part) { return widened("hx", part, input.dtype()); });
}

namespace composite {

Tensor rnn_tanh_cell(const Tensor& input, const Tensor& hx, const Tensor& w_ih, const Tensor& w_hh,
                     const Tensor& b_ih, const Tensor& b_hh) {
  return single_step(CellKind::Tanh, input, {hx, {}}, {w_ih, w_hh, b_ih, b_hh, {}}).hidden;
}

Tensor rnn_relu_cell(const Tensor& input, const Tensor& hx, const Tensor& w_ih, const Tensor& w_hh,
                     const Tensor& b_ih, const Tensor& b_hh) {
  return single_step(CellKind::Relu, input, {hx, {}}, {w_ih, w_hh, b_ih, b_hh, {}}).hidden;
}

Tensor gru_cell(const Tensor& input, const Tensor& hx, const Tensor& w_ih, const Tensor& w_hh,
                const Tensor& b_ih, const Tensor& b_hh) {
  return single_step(CellKind::Gru, input, {hx, {}}, {w_ih, w_hh, b_ih, b_hh, {}}).hidden;
}

std::tuple<Tensor, Tensor> lstm_cell(const Tensor& input, TensorList hx, const Tensor& w_ih,
                                     const Tensor& w_hh, const Tensor& b_ih, const Tensor& b_hh) {
  const auto [hidden, memory] =
      single_step(CellKind::Lstm, input, lstm_state(hx), {w_ih, w_hh, b_ih, b_hh, {}});
  return {hidden, memory};
}

}  // namespace composite
}  // namespace rush
