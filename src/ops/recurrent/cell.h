#pragma once

// One step of a recurrent network.

#include <rushlight/tensor.h>

namespace rush {

enum class CellKind { Tanh, Relu, Gru, Lstm };

/// Each part has a row for each sequence. Only an LSTM has `memory`.
struct RecurrentState {
  Tensor hidden;
  Tensor memory;

  /// The state whose parts are `function` of this one's, and of those of `others`.
  template <class Function, class... States>
  RecurrentState map(Function function, const States&... others) const {
    return {function(hidden, others.hidden...),
            memory.defined() ? function(memory, others.memory...) : Tensor()};
  }
};

/// The biases and the projection may be undefined.
struct CellWeights {
  Tensor input;
  Tensor hidden;
  Tensor input_bias;
  Tensor hidden_bias;
  Tensor projection;
};

/// It computes in `compute_dtype`, which its input and states must have too, so that half types
/// gather no error from step to step.
class RecurrentCell {
 public:
  /// Throws unless the weights are of `dtype` and suit one another.
  RecurrentCell(CellKind kind, const CellWeights& weights, ScalarType dtype);

  /// Throws unless `state` suits the weights and has `batch` rows.
  void check_state(const RecurrentState& state, int64_t batch) const;
  /// The part of the gates that needs no state, so one product serves the rows of all steps.
  Tensor input_gates(const Tensor& rows) const;
  RecurrentState step(const Tensor& input_gates, const RecurrentState& state) const;

 private:
  CellKind kind_;
  CellWeights weights_;
  int64_t width_ = 0;  // Of one gate.
};

/// From the `hx` of an LSTM.
RecurrentState lstm_state(TensorList hx);
/// `state` in `compute_dtype`. Throws unless it has the dtype of `input`.
RecurrentState widened_state(const RecurrentState& state, const Tensor& input);

}  // namespace rush
