// Layers of recurrent cells. A padded batch runs as a packed one whose steps have all the rows.

#include <rushlight/ops/cat.h>
#include <rushlight/ops/dropout.h>
#include <rushlight/ops/stack.h>

#include "core/check.h"
#include "core/visit_dtype.h"
#include "ops/recurrent/cell.h"
#include "ops/recurrent/packed_sequence.h"

namespace rush::composite {
namespace {

struct Network {
  CellKind kind;
  TensorList params;
  bool has_biases;
  int64_t layers;
  double dropout;
  bool train;
  bool bidirectional;

  int64_t directions() const { return bidirectional ? 2 : 1; }
};

struct Outcome {
  Tensor output;
  RecurrentState last;

  std::tuple<Tensor, Tensor> with_hidden() const { return {output, last.hidden}; }
  std::tuple<Tensor, Tensor, Tensor> with_both() const {
    return {output, last.hidden, last.memory};
  }
};

// One for each direction of each layer.
std::vector<RecurrentCell> cells_of(const Network& network, ScalarType dtype) {
  const TensorList params = network.params;
  const auto given = static_cast<int64_t>(params.size());
  check(network.layers > 0 && network.layers <= given, "cannot make {} layers of {} parameters",
        network.layers, given);
  const int64_t count = network.layers * network.directions();
  const int64_t unprojected = network.has_biases ? 4 : 2;
  const bool projects = network.kind == CellKind::Lstm && given == count * (unprojected + 1);
  check(projects || given == count * unprojected, "expected {} parameters, but got {}",
        count * unprojected, given);

  std::vector<RecurrentCell> cells;
  for (const Tensor* own = params.begin(); own != params.end(); own += given / count) {
    cells.emplace_back(
        network.kind,
        CellWeights{own[0], own[1], network.has_biases ? own[2] : Tensor(),
                    network.has_biases ? own[3] : Tensor(), projects ? own[unprojected] : Tensor()},
        dtype);
  }
  return cells;
}

// The longest sequences come first, so a step updates the first rows of the state. The others
// belong to sequences that have ended or, going backwards, have not begun.
RecurrentState advance(const RecurrentCell& cell, const Tensor& gates,
                       const RecurrentState& state) {
  const int64_t rows = gates.size(0);
  if (rows == state.hidden.size(0)) return cell.step(gates, state);
  const auto active = [&](const Tensor& part) { return part.slice(0, 0, rows); };
  const auto rejoined = [&](const Tensor& part, const Tensor& old) {
    return cat({part, old.slice(0, rows)});
  };
  return cell.step(gates, state.map(active)).map(rejoined, state);
}

Outcome sweep(const RecurrentCell& cell, const Tensor& data, IntArrayRef rows, RecurrentState state,
              bool backwards) {
  cell.check_state(state, rows.front());
  const std::vector<Tensor> gates = cell.input_gates(data).split_with_sizes(rows);
  std::vector<Tensor> outputs(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    const size_t step = backwards ? rows.size() - 1 - i : i;
    state = advance(cell, gates[step], state);
    const bool is_full = rows[step] == rows.front();
    outputs[step] = is_full ? state.hidden : state.hidden.slice(0, 0, rows[step]);
  }
  return {cat(outputs), state};
}

Outcome run(const Network& network, const Tensor& data, IntArrayRef rows,
            const RecurrentState& hx) {
  const std::vector<RecurrentCell> cells = cells_of(network, data.dtype());
  const RecurrentState initial = widened_state(hx, data).map([&](const Tensor& part) {
    check(part.dim() == 3 && part.size(0) == std::ssize(cells),
          "hx must have sizes [{}, batch, features], but has {}", cells.size(), part.sizes());
    return part;
  });

  Tensor activations = data.to(compute_dtype(data.dtype()));
  std::vector<Tensor> hiddens;
  std::vector<Tensor> memories;
  for (int64_t layer = 0; layer < network.layers; ++layer) {
    if (layer > 0 && network.train) activations = dropout(activations, network.dropout, true);
    std::vector<Tensor> outputs;
    for (int64_t direction = 0; direction < network.directions(); ++direction) {
      const int64_t index = layer * network.directions() + direction;
      const RecurrentState start = initial.map([&](const Tensor& part) { return part[index]; });
      const auto [output, last] = sweep(cells[index], activations, rows, start, direction == 1);
      outputs.push_back(output);
      hiddens.push_back(last.hidden);
      memories.push_back(last.memory);
    }
    activations = network.bidirectional ? cat(outputs, 1) : outputs[0];
  }
  const RecurrentState last{stack(hiddens), hx.memory.defined() ? stack(memories) : Tensor()};
  const auto narrowed = [&](const Tensor& wide) { return wide.to(data.dtype()); };
  return {narrowed(activations), last.map(narrowed)};
}

Outcome run_padded(const Network& network, const Tensor& input, const RecurrentState& hx,
                   bool batch_first) {
  check(input.dim() == 3, "expected an input of 3 dimensions, but got sizes {}", input.sizes());
  const int64_t time = batch_first ? 1 : 0;
  const int64_t steps = input.size(time);
  const int64_t batch = input.size(1 - time);
  check(steps > 0, "the sequences must have a step, but the input has sizes {}", input.sizes());
  const auto [output, last] =
      run(network, input.transpose(0, time).flatten(0, 1), std::vector<int64_t>(steps, batch), hx);
  return {output.unflatten(0, {steps, batch}).transpose(0, time), last};
}

Outcome run_packed(const Network& network, const Tensor& data, const Tensor& batch_sizes,
                   const RecurrentState& hx) {
  check(data.dim() == 2, "expected packed [rows, features], but got sizes {}", data.sizes());
  return run(network, data, rows_per_step(data, batch_sizes), hx);
}

}  // namespace

std::tuple<Tensor, Tensor> rnn_tanh(const Tensor& input, const Tensor& hx, TensorList params,
                                    bool has_biases, int64_t num_layers, double dropout, bool train,
                                    bool bidirectional, bool batch_first) {
  const Network network{CellKind::Tanh, params, has_biases,   num_layers,
                        dropout,        train,  bidirectional};
  return run_padded(network, input, {hx, {}}, batch_first).with_hidden();
}

std::tuple<Tensor, Tensor> rnn_tanh(const Tensor& data, const Tensor& batch_sizes, const Tensor& hx,
                                    TensorList params, bool has_biases, int64_t num_layers,
                                    double dropout, bool train, bool bidirectional) {
  const Network network{CellKind::Tanh, params, has_biases,   num_layers,
                        dropout,        train,  bidirectional};
  return run_packed(network, data, batch_sizes, {hx, {}}).with_hidden();
}

std::tuple<Tensor, Tensor> rnn_relu(const Tensor& input, const Tensor& hx, TensorList params,
                                    bool has_biases, int64_t num_layers, double dropout, bool train,
                                    bool bidirectional, bool batch_first) {
  const Network network{CellKind::Relu, params, has_biases,   num_layers,
                        dropout,        train,  bidirectional};
  return run_padded(network, input, {hx, {}}, batch_first).with_hidden();
}

std::tuple<Tensor, Tensor> rnn_relu(const Tensor& data, const Tensor& batch_sizes, const Tensor& hx,
                                    TensorList params, bool has_biases, int64_t num_layers,
                                    double dropout, bool train, bool bidirectional) {
  const Network network{CellKind::Relu, params, has_biases,   num_layers,
                        dropout,        train,  bidirectional};
  return run_packed(network, data, batch_sizes, {hx, {}}).with_hidden();
}

std::tuple<Tensor, Tensor> gru(const Tensor& input, const Tensor& hx, TensorList params,
                               bool has_biases, int64_t num_layers, double dropout, bool train,
                               bool bidirectional, bool batch_first) {
  const Network network{CellKind::Gru, params, has_biases,   num_layers,
                        dropout,       train,  bidirectional};
  return run_padded(network, input, {hx, {}}, batch_first).with_hidden();
}

std::tuple<Tensor, Tensor> gru(const Tensor& data, const Tensor& batch_sizes, const Tensor& hx,
                               TensorList params, bool has_biases, int64_t num_layers,
                               double dropout, bool train, bool bidirectional) {
  const Network network{CellKind::Gru, params, has_biases,   num_layers,
                        dropout,       train,  bidirectional};
  return run_packed(network, data, batch_sizes, {hx, {}}).with_hidden();
}

std::tuple<Tensor, Tensor, Tensor> lstm(const Tensor& input, TensorList hx, TensorList params,
                                        bool has_biases, int64_t num_layers, double dropout,
                                        bool train, bool bidirectional, bool batch_first) {
  const Network network{CellKind::Lstm, params, has_biases,   num_layers,
                        dropout,        train,  bidirectional};
  return run_padded(network, input, lstm_state(hx), batch_first).with_both();
}

std::tuple<Tensor, Tensor, Tensor> lstm(const Tensor& data, const Tensor& batch_sizes,
                                        TensorList hx, TensorList params, bool has_biases,
                                        int64_t num_layers, double dropout, bool train,
                                        bool bidirectional) {
  const Network network{CellKind::Lstm, params, has_biases,   num_layers,
                        dropout,        train,  bidirectional};
  return run_packed(network, data, batch_sizes, lstm_state(hx)).with_both();
}

}  // namespace rush::composite
