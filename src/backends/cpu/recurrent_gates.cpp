// The formulas of "ops/recurrent/gates.cpp" in one pass each, for float32.

#include <rushlight/parallel.h>

#include "backends/cpu/staged.h"
#include "kernels/_gru_gates.h"
#include "kernels/_gru_gates_backward.h"
#include "kernels/_lstm_gates.h"
#include "kernels/_lstm_gates_backward.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/recurrent_gates.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/target.h"
#include "backends/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;

// Up to five activations for each element of the state.
constexpr int64_t kCostPerElement = 16;

// A contiguous float32 matrix. A row has a run of the state's width for each gate.
struct Table {
  explicit Table(const TensorBase& tensor) : Table(tensor.data_ptr<float>(), tensor) {}
  Table(float* first, const TensorBase& tensor) : data(first), stride(tensor.size(1)) {}

  float* data;
  int64_t stride;
};

struct Input : private StagedInput, Table {
  explicit Input(const TensorBase& tensor)
      : StagedInput(tensor, kFloat), Table(StagedInput::data<float>(), tensor) {}
};

// Up to a vector of neighbouring elements of the state.
struct Place {
  int64_t row;
  int64_t column;
  int64_t width;
  size_t count;

  HWY_INLINE float* in(const Table& table, int64_t gate) const {
    return table.data + row * table.stride + gate * width + column;
  }
  HWY_INLINE Vector load(const Table& table, int64_t gate = 0) const {
    if (count == hn::Lanes(Floats())) return hn::LoadU(Floats(), in(table, gate));
    return load_partial(Floats(), in(table, gate), count);
  }
  HWY_INLINE void store(Vector value, const Table& table, int64_t gate = 0) const {
    if (count == hn::Lanes(Floats())) return hn::StoreU(value, Floats(), in(table, gate));
    store_partial(value, Floats(), in(table, gate), count);
  }
};

template <class Body>
void for_each_place(const TensorBase& state, const Body& body) {
  const int64_t width = state.size(1);
  const int64_t lanes = hn::Lanes(Floats());
  parallel_for(0, state.size(0), grain_for(kCostPerElement * width),
               [&](int64_t first, int64_t end) HWY_ATTR {
                 for (int64_t row = first; row < end; ++row) {
                   for (int64_t i = 0; i < width; i += lanes)
                     body(Place{row, i, width, static_cast<size_t>(std::min(lanes, width - i))});
                 }
               });
}

// Both take a gradient and the function's result.
HWY_INLINE Vector through_sigmoid(Vector grad, Vector y) {
  return hn::Mul(grad, hn::NegMulAdd(y, y, y));
}
HWY_INLINE Vector through_tanh(Vector grad, Vector y) {
  return hn::Mul(grad, hn::NegMulAdd(y, y, hn::Set(Floats(), 1.0f)));
}

struct LstmStep {
  HWY_INLINE LstmStep(const Place& at, const Table& gates, const Table& memories)
      : memory(at.load(memories)),
        input(sigmoid(Floats(), at.load(gates, 0))),
        forget(sigmoid(Floats(), at.load(gates, 1))),
        candidate(fast_tanh(Floats(), at.load(gates, 2))),
        output(sigmoid(Floats(), at.load(gates, 3))),
        next(hn::MulAdd(input, candidate, hn::Mul(forget, memory))),
        squashed(fast_tanh(Floats(), next)) {}

  Vector memory, input, forget, candidate, output, next, squashed;
};

struct GruStep {
  HWY_INLINE GruStep(const Place& at, const Table& by_input, const Table& by_hidden, Vector hidden)
      : reset(sigmoid(Floats(), hn::Add(at.load(by_input, 0), at.load(by_hidden, 0)))),
        update(sigmoid(Floats(), hn::Add(at.load(by_input, 1), at.load(by_hidden, 1)))),
        recalled(at.load(by_hidden, 2)),
        candidate(fast_tanh(Floats(), hn::MulAdd(reset, recalled, at.load(by_input, 2)))),
        gap(hn::Sub(hidden, candidate)) {}

  Vector reset, update, recalled, candidate, gap;
};

void lstm_gates(const TensorBase& gates, const TensorBase& memory, const TensorBase& hidden,
                const TensorBase& next) {
  const Input all_gates(gates), memories(memory);
  const Table hiddens(hidden), nexts(next);
  for_each_place(memory, [&](const Place& at) HWY_ATTR {
    const LstmStep step(at, all_gates, memories);
    at.store(hn::Mul(step.output, step.squashed), hiddens);
    at.store(step.next, nexts);
  });
}

void lstm_gates_backward(const TensorBase& of_hidden, const TensorBase& of_next,
                         const TensorBase& gates, const TensorBase& memory,
                         const TensorBase& of_gates, const TensorBase& of_memory) {
  const Input of_hiddens(of_hidden), of_nexts(of_next), all_gates(gates), memories(memory);
  const Table result(of_gates), of_memories(of_memory);
  for_each_place(memory, [&](const Place& at) HWY_ATTR {
    const LstmStep step(at, all_gates, memories);
    const Vector grad = at.load(of_hiddens);
    const Vector total =
        hn::Add(at.load(of_nexts), through_tanh(hn::Mul(grad, step.output), step.squashed));
    at.store(through_sigmoid(hn::Mul(total, step.candidate), step.input), result, 0);
    at.store(through_sigmoid(hn::Mul(total, step.memory), step.forget), result, 1);
    at.store(through_tanh(hn::Mul(total, step.input), step.candidate), result, 2);
    at.store(through_sigmoid(hn::Mul(grad, step.squashed), step.output), result, 3);
    at.store(hn::Mul(total, step.forget), of_memories);
  });
}

void gru_gates(const TensorBase& input_gates, const TensorBase& hidden_gates,
               const TensorBase& hidden, const TensorBase& next) {
  const Input by_input(input_gates), by_hidden(hidden_gates), hiddens(hidden);
  const Table nexts(next);
  for_each_place(hidden, [&](const Place& at) HWY_ATTR {
    const GruStep step(at, by_input, by_hidden, at.load(hiddens));
    at.store(hn::MulAdd(step.update, step.gap, step.candidate), nexts);
  });
}

void gru_gates_backward(const TensorBase& grad, const TensorBase& input_gates,
                        const TensorBase& hidden_gates, const TensorBase& hidden,
                        const TensorBase& of_input_gates, const TensorBase& of_hidden_gates,
                        const TensorBase& of_hidden) {
  const Input grads(grad), by_input(input_gates), by_hidden(hidden_gates), hiddens(hidden);
  const Table to_input(of_input_gates), to_hidden(of_hidden_gates), of_hiddens(of_hidden);
  for_each_place(hidden, [&](const Place& at) HWY_ATTR {
    const GruStep step(at, by_input, by_hidden, at.load(hiddens));
    const Vector g = at.load(grads);
    const Vector of_candidate = through_tanh(hn::NegMulAdd(g, step.update, g), step.candidate);
    const Vector of_reset = through_sigmoid(hn::Mul(of_candidate, step.recalled), step.reset);
    const Vector of_update = through_sigmoid(hn::Mul(g, step.gap), step.update);
    for (const Table& table : {to_input, to_hidden}) {
      at.store(of_reset, table, 0);
      at.store(of_update, table, 1);
    }
    at.store(of_candidate, to_input, 2);
    at.store(hn::Mul(of_candidate, step.reset), to_hidden, 2);
    at.store(hn::Mul(g, step.update), of_hiddens);
  });
}

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {
namespace {

template <class... Others>
bool accepts(const TensorBase& first, Others...) {
  return first.dtype() == kFloat;
}

}  // namespace

void register_recurrent_gate_kernels() {
  kernels::_lstm_gates.set(kCPU, RUSH_FOR_THIS_CPU(lstm_gates), accepts);
  kernels::_lstm_gates_backward.set(kCPU, RUSH_FOR_THIS_CPU(lstm_gates_backward), accepts);
  kernels::_gru_gates.set(kCPU, RUSH_FOR_THIS_CPU(gru_gates), accepts);
  kernels::_gru_gates_backward.set(kCPU, RUSH_FOR_THIS_CPU(gru_gates_backward), accepts);
}

}  // namespace rush::cpu
#endif
