// The forward and backward algorithms of connectionist temporal classification. A block takes each
// sequence, step by step, and its threads share out the states. The lengths stay on the device.

#include <algorithm>

#include "backends/cuda/copy/copy.h"
#include "backends/cuda/device/block.cuh"
#include "backends/cuda/loss/targets.cuh"
#include "backends/cuda/primitives/staging.h"
#include "backends/cuda/primitives/whole_numbers.h"
#include "backends/cuda/runtime/launch.h"
#include "backends/cuda/runtime/scratch.h"
#include "core/shape.h"
#include "kernels/_ctc_backward.h"
#include "kernels/_ctc_forward.h"
#include "ops/loss/ctc_states.h"

namespace rush::cuda_backend {
namespace {

using ctc::kImpossible;
using ctc::log_sum_exp;
using ctc::Utterance;

template <class T>
struct Sequences {
  const T* log_probs;
  int64_t steps;
  int64_t count;
  int64_t classes;
  int64_t blank;
  const int64_t* targets;
  int64_t target_count;
  // Whether each sequence has a row of the targets. Otherwise they are joined.
  bool is_padded;
  const int64_t* input_lengths;
  const int64_t* target_lengths;
  FaultSink bad_input_length;
  FaultSink bad_target_length;
  FaultSink bad_total_length;
  FaultSink bad_label;

  // Of all sequences together, at most.
  constexpr int64_t states() const { return 2 * target_count + count; }
};

template <class T>
struct Sequence : Utterance<T> {
  bool is_valid;
  // How many states the sequences before it may have.
  int64_t first_state;
};

// That of this block, whose threads all get the same. What is wrong with it is reported.
template <class T>
__device__ Sequence<T> find_sequence(const Sequences<T>& all) {
  const int64_t index = blockIdx.x;
  const int64_t row_length = all.target_count / all.count;
  int64_t first = index * row_length;
  if (!all.is_padded) {
    // A length that is out of range makes the later sequences start past the end.
    int64_t own = 0;
    for (int64_t i = threadIdx.x; i < index; i += blockDim.x) {
      const int64_t length = all.target_lengths[i];
      own += length >= 0 && length <= all.target_count ? length : all.target_count + 1;
    }
    first = block_sum(own);
  }
  const int64_t room = all.is_padded ? row_length : all.target_count - first;
  const int64_t steps = all.input_lengths[index];
  const int64_t length = all.target_lengths[index];
  if (room < 0) return {};
  if (steps < 0 || steps > all.steps) {
    report_fault(all.bad_input_length, steps, all.steps);
    return {};
  }
  if (length < 0 || length > room) {
    report_fault(all.bad_target_length, index, length, room);
    return {};
  }
  if (!all.is_padded && index == all.count - 1 && length != room) {
    report_fault(all.bad_total_length, first + length, all.target_count);
  }
  const int64_t* const labels = all.targets + first;
  int is_bad = 0;
  for (int64_t i = threadIdx.x; i < length; i += blockDim.x) {
    if (labels[i] >= 0 && labels[i] < all.classes) continue;
    report_fault(all.bad_label, labels[i], all.classes);
    is_bad = 1;
  }
  return {{all.log_probs + index * all.classes, all.count * all.classes, steps, labels, length,
           all.blank},
          __syncthreads_or(is_bad) == 0,
          2 * first + index};
}

// The forward variables of the first `states` states, for each step.
template <class T>
struct History {
  T* variables;
  int64_t states;
};

// `rows` has room for the states of two steps, which take turns.
template <class T>
__device__ T log_likelihood(const Utterance<T>& utterance, T* rows, const History<T>& history) {
  const int64_t states = utterance.states();
  T* before = rows;
  T* after = rows + states;
  for (int64_t state = threadIdx.x; state < states; state += blockDim.x) {
    before[state] = state == 0 ? 0 : kImpossible<T>;
  }
  __syncthreads();
  for (int64_t step = 0; step < utterance.steps; ++step) {
    const T* const log_probs = utterance.log_probs + step * utterance.step_stride;
#pragma unroll 1
    for (int64_t state = threadIdx.x; state < states; state += blockDim.x) {
      const T alpha =
          log_sum_exp(before[state], state > 0 ? before[state - 1] : kImpossible<T>,
                      utterance.may_skip_to(state) ? before[state - 2] : kImpossible<T>) +
          log_probs[utterance.class_of(state)];
      after[state] = alpha;
      if (state < history.states) history.variables[step * history.states + state] = alpha;
    }
    std::swap(before, after);
    __syncthreads();
  }
  return log_sum_exp(before[states - 1], states > 1 ? before[states - 2] : kImpossible<T>,
                     kImpossible<T>);
}

// The history is -inf already.
template <class T>
__global__ void find_losses(const Sequences<T> all, T* rows, T* losses, History<T> history) {
  const Sequence<T> sequence = find_sequence(all);
  if (!sequence.is_valid) return;
  history.variables += blockIdx.x * all.steps * history.states;
  const T likelihood = log_likelihood(sequence, rows + 2 * sequence.first_state, history);
  if (threadIdx.x == 0) losses[blockIdx.x] = -likelihood;
}

// Turns each forward variable into the share of all paths that pass through its state and step.
template <class T>
__device__ void find_shares(const Utterance<T>& utterance, T likelihood, T* rows, T* variables) {
  const int64_t states = utterance.states();
  T* later = rows;
  T* earlier = rows + states;
  for (int64_t state = threadIdx.x; state < states; state += blockDim.x) {
    later[state] = state == states - 1 ? 0 : kImpossible<T>;
  }
  __syncthreads();
  for (int64_t step = utterance.steps - 1; step >= 0; --step) {
    const T* const log_probs = utterance.log_probs + step * utterance.step_stride;
#pragma unroll 1
    for (int64_t state = threadIdx.x; state < states; state += blockDim.x) {
      const T onwards =
          log_sum_exp(later[state], state + 1 < states ? later[state + 1] : kImpossible<T>,
                      utterance.may_skip_to(state + 2) ? later[state + 2] : kImpossible<T>);
      T& variable = variables[step * states + state];
      variable = std::exp(variable + onwards - likelihood);
      earlier[state] = onwards + log_probs[utterance.class_of(state)];
    }
    std::swap(later, earlier);
    __syncthreads();
  }
}

// A class's gradient at a step is its probability, less the share of paths that emit it there. The
// result is zeros already. One thread subtracts all the shares of a step, so their order is fixed.
template <class T>
__global__ void differentiate_losses(const Sequences<T> all, T* rows, T* variables, const T* grads,
                                     T* result) {
  const Sequence<T> sequence = find_sequence(all);
  const T grad = grads[blockIdx.x];
  // An infinite loss that was replaced by zero has a gradient of zero, and must pass on no NaN.
  if (!sequence.is_valid || grad == 0) return;
  const int64_t states = sequence.states();
  rows += 2 * sequence.first_state;
  variables += all.steps * sequence.first_state;
  result += blockIdx.x * all.classes;
  const T likelihood = log_likelihood(sequence, rows, {variables, states});

  // With no path at all, no class has a share.
  const T factor = likelihood == kImpossible<T> ? std::numeric_limits<T>::quiet_NaN() : grad;
#pragma unroll 1
  for (int64_t i = threadIdx.x; i < sequence.steps * all.classes; i += blockDim.x) {
    const int64_t at = i / all.classes * sequence.step_stride + i % all.classes;
    result[at] = std::exp(sequence.log_probs[at]) * factor;
  }
  __syncthreads();
  find_shares<T>(sequence, likelihood, rows, variables);
  for (int64_t step = threadIdx.x; step < sequence.steps; step += blockDim.x) {
#pragma unroll 1
    for (int64_t state = 0; state < states; ++state) {
      result[step * sequence.step_stride + sequence.class_of(state)] -=
          variables[step * states + state] * grad;
    }
  }
}

struct Arguments {
  const TensorBase& log_probs;
  const TensorBase& targets;
  const TensorBase& input_lengths;
  const TensorBase& target_lengths;
  int64_t blank;
};

// Calls `body(sequences, geometry, rows)`.
template <class T, class Body>
void with_sequences(const Arguments& call, Body body) {
  const StagedInput log_probs(call.log_probs, dtype_of<T>()), targets(call.targets, kLong),
      input_lengths(call.input_lengths, kLong), target_lengths(call.target_lengths, kLong);
  const auto fault = [](const char* pattern) { return fault_sink(FaultKind::Error, pattern); };
  const Sequences<T> all{
      .log_probs = log_probs.data<T>(),
      .steps = call.log_probs.size(0),
      .count = call.log_probs.size(1),
      .classes = call.log_probs.size(2),
      .blank = call.blank,
      .targets = targets.data<int64_t>(),
      .target_count = call.targets.numel(),
      .is_padded = call.targets.dim() == 2,
      .input_lengths = input_lengths.data<int64_t>(),
      .target_lengths = target_lengths.data<int64_t>(),
      .bad_input_length = fault("an input length is {}, but log_probs has {} steps"),
      .bad_target_length = fault("target_lengths[{}] is {}, but the targets have {} labels for it"),
      .bad_total_length = fault("target_lengths add up to {}, but there are {} targets"),
      .bad_label = label_fault(FaultKind::Error)};
  const int64_t work_of_step = std::max(all.states() / all.count, all.classes);
  const int threads = std::max(power_of_two_for(work_of_step, kBlockThreads), kWarpSize);
  const Scratch rows(2 * all.states() * sizeof(T));
  body(all, Geometry{block_count(all.count), dim3(threads)}, rows.as<T>());
}

template <class T>
void forward_in(const Arguments& call, const TensorBase& losses, const TensorBase& history) {
  const StagedOutput staged_losses(losses, dtype_of<T>()), staged_history(history, dtype_of<T>());
  fill_elements(staged_history.tensor(), kImpossible<double>);
  with_sequences<T>(call, [&](const Sequences<T>& all, const Geometry& geometry, T* rows) {
    launch(find_losses<T>, geometry, all, rows, staged_losses.data<T>(),
           History<T>{staged_history.data<T>(), history.size(2)});
  });
  staged_losses.commit();
  staged_history.commit();
}

template <class T>
void backward_in(const Arguments& call, const TensorBase& grad, const TensorBase& result) {
  const StagedInput grads(grad, dtype_of<T>());
  const StagedOutput staged(result, dtype_of<T>());
  fill_elements(staged.tensor(), 0);
  with_sequences<T>(call, [&](const Sequences<T>& all, const Geometry& geometry, T* rows) {
    const Scratch variables(checked_numel({all.steps, all.states(), int64_t{sizeof(T)}}));
    launch(differentiate_losses<T>, geometry, all, rows, variables.as<T>(), grads.data<T>(),
           staged.data<T>());
  });
  staged.commit();
}

void ctc_forward(const TensorBase& log_probs, const TensorBase& targets,
                 const TensorBase& input_lengths, const TensorBase& target_lengths, int64_t blank,
                 int64_t /*kept_states*/, const TensorBase& losses, const TensorBase& history) {
  (log_probs.dtype() == kDouble
       ? forward_in<double>
       : forward_in<float>)({log_probs, targets, input_lengths, target_lengths, blank}, losses,
                            history);
}

void ctc_backward(const TensorBase& grad, const TensorBase& log_probs, const TensorBase& targets,
                  const TensorBase& input_lengths, const TensorBase& target_lengths, int64_t blank,
                  const TensorBase& result) {
  (log_probs.dtype() == kDouble
       ? backward_in<double>
       : backward_in<float>)({log_probs, targets, input_lengths, target_lengths, blank}, grad,
                             result);
}

}  // namespace

void register_ctc_kernels() {
  kernels::_ctc_forward.set(kCUDA, ctc_forward);
  kernels::_ctc_backward.set(kCUDA, ctc_backward);
}

}  // namespace rush::cuda_backend
