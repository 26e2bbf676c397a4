// The forward algorithm of connectionist temporal classification. A target of n labels has 2n + 1
// states: the odd ones are its labels, and the even ones the blanks around them.

#include <algorithm>
#include <cmath>
#include <limits>

#include <rushlight/parallel.h>

#include "backends/cpu/staged.h"
#include "core/check.h"
#include "kernels/_ctc_forward.h"

namespace rush::cpu {
namespace {

template <class T>
constexpr T kImpossible = -std::numeric_limits<T>::infinity();

template <class T>
T log_sum_exp(T a, T b, T c) {
  const T largest = std::max({a, b, c});
  const T shift = largest == kImpossible<T> ? 0 : largest;
  return std::log(std::exp(a - shift) + std::exp(b - shift) + std::exp(c - shift)) + shift;
}

template <class T>
struct Utterance {
  const T* log_probs;
  int64_t step_stride;
  int64_t steps;
  IntArrayRef labels;
  int64_t blank;
  T* history;  // [steps, kept_states]
  int64_t kept_states;
};

template <class T>
T log_likelihood(const Utterance<T>& utterance) {
  const IntArrayRef labels = utterance.labels;
  const int64_t states = 2 * std::ssize(labels) + 1;
  // Two impossible states before the first spare the loop its edge cases.
  const Scratch<T> memory(states + 2);
  std::fill(memory.begin(), memory.end(), kImpossible<T>);
  T* alpha = memory.data() + 2;
  alpha[0] = 0;
  for (int64_t step = 0; step < utterance.steps; ++step) {
    const T* log_probs = utterance.log_probs + step * utterance.step_stride;
    // Downwards, since a state depends on the old values of those below it.
    for (int64_t state = states - 1; state >= 0; --state) {
      const bool is_label = state % 2 == 1;
      const bool may_skip = is_label && state > 1 && labels[state / 2] != labels[state / 2 - 1];
      alpha[state] = log_sum_exp(alpha[state], alpha[state - 1],
                                 may_skip ? alpha[state - 2] : kImpossible<T>) +
                     log_probs[is_label ? labels[state / 2] : utterance.blank];
    }
    std::copy_n(alpha, std::min(states, utterance.kept_states),
                utterance.history + step * utterance.kept_states);
  }
  return log_sum_exp(alpha[states - 1], alpha[states - 2], kImpossible<T>);
}

// Fills `labels` with each sequence's, from padded rows or from one joined list.
void find_labels(const TensorBase& targets, const int64_t* data, IntArrayRef lengths,
                 int64_t classes, IntArrayRef* labels) {
  const bool is_padded = targets.dim() == 2;
  int64_t first = 0;
  for (size_t i = 0; i < lengths.size(); ++i) {
    const int64_t room = is_padded ? targets.size(1) : targets.numel() - first;
    check(lengths[i] >= 0 && lengths[i] <= room,
          "target_lengths[{}] is {}, but the targets have {} labels for it", i, lengths[i], room);
    labels[i] = IntArrayRef(data + first, lengths[i]);
    first += is_padded ? room : lengths[i];
    for (const int64_t label : labels[i]) {
      check(label >= 0 && label < classes, "target {} is out of range for {} classes", label,
            classes);
    }
  }
  check(first == targets.numel(), "target_lengths add up to {}, but there are {} targets", first,
        targets.numel());
}

template <class T>
void ctc_forward_in(const TensorBase& log_probs, const int64_t* steps, const IntArrayRef* labels,
                    int64_t blank, const TensorBase& losses, const TensorBase& history) {
  const int64_t batch = log_probs.size(1);
  const int64_t classes = log_probs.size(2);
  const int64_t kept_states = history.size(2);
  const StagedInput input(log_probs, dtype_of<T>());
  const StagedOutput staged_losses(losses, dtype_of<T>());
  const StagedOutput staged_history(history, dtype_of<T>());
  std::fill_n(staged_history.data<T>(), history.numel(), kImpossible<T>);
  parallel_for(0, batch, 1, [&](int64_t first, int64_t end) {
    for (int64_t i = first; i < end; ++i) {
      staged_losses.data<T>()[i] = -log_likelihood<T>(
          {.log_probs = input.data<T>() + i * classes,
           .step_stride = batch * classes,
           .steps = steps[i],
           .labels = labels[i],
           .blank = blank,
           .history = staged_history.data<T>() + i * history.size(1) * kept_states,
           .kept_states = kept_states});
    }
  });
  staged_losses.commit();
  staged_history.commit();
}

void ctc_forward(const TensorBase& log_probs, const TensorBase& targets,
                 const TensorBase& input_lengths, const TensorBase& target_lengths, int64_t blank,
                 int64_t /*kept_states*/, const TensorBase& losses, const TensorBase& history) {
  const int64_t batch = log_probs.size(1);
  const StagedInput steps(input_lengths, kLong);
  for (const int64_t length : IntArrayRef(steps.data<int64_t>(), batch)) {
    check(length >= 0 && length <= log_probs.size(0),
          "an input length is {}, but log_probs has {} steps", length, log_probs.size(0));
  }
  const StagedInput all_labels(targets, kLong);
  const StagedInput lengths(target_lengths, kLong);
  const Scratch<IntArrayRef> labels(batch);
  find_labels(targets, all_labels.data<int64_t>(), IntArrayRef(lengths.data<int64_t>(), batch),
              log_probs.size(2), labels.data());
  (log_probs.dtype() == kDouble ? ctc_forward_in<double>
                                : ctc_forward_in<float>)(log_probs, steps.data<int64_t>(),
                                                         labels.data(), blank, losses, history);
}

}  // namespace

void register_ctc_kernels() { kernels::_ctc_forward.set(kCPU, ctc_forward); }

}  // namespace rush::cpu
