// The formulas of "ops/recurrent/gates.cpp" in one pass each, for float32 and the half types.

#include "backends/cuda/device/items.cuh"
#include "backends/cuda/images/channels.cuh"
#include "backends/cuda/runtime/launch.h"
#include "kernels/_gru_gates.h"
#include "kernels/_gru_gates_backward.h"
#include "kernels/_lstm_gates.h"
#include "kernels/_lstm_gates_backward.h"

namespace rush::cuda_backend {
namespace {

// A row has a run of the state's width for each gate.
struct Table {
  Table(const TensorBase& matrix)
      : data(matrix.data_ptr()), row_stride(matrix.stride(0)), column_stride(matrix.stride(1)) {}

  void* data;
  int64_t row_stride;
  int64_t column_stride;
};

// An element of the state.
struct Place {
  int64_t row;
  int64_t column;
  int64_t width;
  ScalarType dtype;

  __device__ int64_t in(const Table& table, int gate) const {
    return row * table.row_stride + (gate * width + column) * table.column_stride;
  }
  __device__ float load(const Table& table, int gate = 0) const {
    return load_as_float(table.data, dtype, in(table, gate));
  }
  __device__ void store(float value, const Table& table, int gate = 0) const {
    store_from_float(table.data, dtype, in(table, gate), value);
  }
};

template <class Step>
__global__ void visit_places(Unravel<2> places, int64_t width, ScalarType dtype, Step step) {
  for (const int64_t item : ThreadItems(places.count())) {
    const auto at = places(item);
    step(Place{at[0], at[1], width, dtype});
  }
}

template <class Step>
void for_each_place(const TensorBase& state, const Step& step) {
  launch(visit_places<Step>, grid_stride_geometry(state.numel()),
         Unravel<2>({state.size(0), state.size(1)}), state.size(1), state.dtype(), step);
}

__device__ float sigmoid(float x) { return 1 / (1 + expf(-x)); }

// Both take a gradient and the function's result.
__device__ float through_sigmoid(float grad, float y) { return grad * (y - y * y); }
__device__ float through_tanh(float grad, float y) { return grad * (1 - y * y); }

struct LstmCell {
  __device__ LstmCell(const Place& at, const Table& gates, const Table& memories)
      : memory(at.load(memories)),
        input(sigmoid(at.load(gates, 0))),
        forget(sigmoid(at.load(gates, 1))),
        candidate(tanhf(at.load(gates, 2))),
        output(sigmoid(at.load(gates, 3))),
        next(input * candidate + forget * memory),
        squashed(tanhf(next)) {}

  float memory, input, forget, candidate, output, next, squashed;
};

struct LstmForward {
  Table gates, memory, hidden, next;

  __device__ void operator()(const Place& at) const {
    const LstmCell cell(at, gates, memory);
    at.store(cell.output * cell.squashed, hidden);
    at.store(cell.next, next);
  }
};

struct LstmBackward {
  Table of_hidden, of_next, gates, memory, of_gates, of_memory;

  __device__ void operator()(const Place& at) const {
    const LstmCell cell(at, gates, memory);
    const float grad = at.load(of_hidden);
    const float total = at.load(of_next) + through_tanh(grad * cell.output, cell.squashed);
    at.store(through_sigmoid(total * cell.candidate, cell.input), of_gates, 0);
    at.store(through_sigmoid(total * cell.memory, cell.forget), of_gates, 1);
    at.store(through_tanh(total * cell.input, cell.candidate), of_gates, 2);
    at.store(through_sigmoid(grad * cell.squashed, cell.output), of_gates, 3);
    at.store(total * cell.forget, of_memory);
  }
};

struct GruCell {
  __device__ GruCell(const Place& at, const Table& by_input, const Table& by_hidden,
                     const Table& hidden)
      : reset(sigmoid(at.load(by_input, 0) + at.load(by_hidden, 0))),
        update(sigmoid(at.load(by_input, 1) + at.load(by_hidden, 1))),
        recalled(at.load(by_hidden, 2)),
        candidate(tanhf(reset * recalled + at.load(by_input, 2))),
        gap(at.load(hidden) - candidate) {}

  float reset, update, recalled, candidate, gap;
};

struct GruForward {
  Table by_input, by_hidden, hidden, next;

  __device__ void operator()(const Place& at) const {
    const GruCell cell(at, by_input, by_hidden, hidden);
    at.store(cell.update * cell.gap + cell.candidate, next);
  }
};

struct GruBackward {
  Table grads, by_input, by_hidden, hidden, to_input, to_hidden, of_hidden;

  __device__ void operator()(const Place& at) const {
    const GruCell cell(at, by_input, by_hidden, hidden);
    const float grad = at.load(grads);
    const float of_candidate = through_tanh(grad - grad * cell.update, cell.candidate);
    const float of_reset = through_sigmoid(of_candidate * cell.recalled, cell.reset);
    const float of_update = through_sigmoid(grad * cell.gap, cell.update);
    at.store(of_reset, to_input, 0);
    at.store(of_reset, to_hidden, 0);
    at.store(of_update, to_input, 1);
    at.store(of_update, to_hidden, 1);
    at.store(of_candidate, to_input, 2);
    at.store(of_candidate * cell.reset, to_hidden, 2);
    at.store(grad * cell.update, of_hidden);
  }
};

void lstm_gates(const TensorBase& gates, const TensorBase& memory, const TensorBase& hidden,
                const TensorBase& next) {
  for_each_place(memory, LstmForward{gates, memory, hidden, next});
}

void lstm_gates_backward(const TensorBase& of_hidden, const TensorBase& of_next,
                         const TensorBase& gates, const TensorBase& memory,
                         const TensorBase& of_gates, const TensorBase& of_memory) {
  for_each_place(memory, LstmBackward{of_hidden, of_next, gates, memory, of_gates, of_memory});
}

void gru_gates(const TensorBase& input_gates, const TensorBase& hidden_gates,
               const TensorBase& hidden, const TensorBase& next) {
  for_each_place(hidden, GruForward{input_gates, hidden_gates, hidden, next});
}

void gru_gates_backward(const TensorBase& grad, const TensorBase& input_gates,
                        const TensorBase& hidden_gates, const TensorBase& hidden,
                        const TensorBase& of_input_gates, const TensorBase& of_hidden_gates,
                        const TensorBase& of_hidden) {
  for_each_place(hidden, GruBackward{grad, input_gates, hidden_gates, hidden, of_input_gates,
                                     of_hidden_gates, of_hidden});
}

template <class... Others>
bool accepts(const TensorBase& first, Others...) {
  return computes_in_float(first.dtype());
}

}  // namespace

void register_recurrent_gate_kernels() {
  kernels::_lstm_gates.set(kCUDA, lstm_gates, accepts);
  kernels::_lstm_gates_backward.set(kCUDA, lstm_gates_backward, accepts);
  kernels::_gru_gates.set(kCUDA, gru_gates, accepts);
  kernels::_gru_gates_backward.set(kCUDA, gru_gates_backward, accepts);
}

}  // namespace rush::cuda_backend
