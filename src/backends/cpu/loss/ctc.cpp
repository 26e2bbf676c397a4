// The forward and backward algorithms of connectionist temporal classification.

#include <algorithm>
#include <cmath>
#include <limits>

#include <rushlight/parallel.h>

#include "backends/cpu/staged.h"
#include "core/check.h"
#include "core/visit_dtype.h"
#include "kernels/_ctc_backward.h"
#include "kernels/_ctc_forward.h"
#include "ops/loss/ctc_states.h"

namespace rush::cpu {
namespace {

using ctc::kImpossible;
using ctc::log_sum_exp;
using ctc::Utterance;

// Keeps the forward variables of the first `kept_states` states at each step in `history`.
template <class T>
T log_likelihood(const Utterance<T>& utterance, T* history, int64_t kept_states) {
  const int64_t states = utterance.states();
  // Two impossible states before the first spare the loop its edge cases.
  const Scratch<T> memory(states + 2);
  std::fill(memory.begin(), memory.end(), kImpossible<T>);
  T* alpha = memory.data() + 2;
  alpha[0] = 0;
  for (int64_t step = 0; step < utterance.steps; ++step) {
    const T* log_probs = utterance.log_probs + step * utterance.step_stride;
    // Downwards, since a state depends on the old values of those below it.
    for (int64_t state = states - 1; state >= 0; --state) {
      alpha[state] = log_sum_exp(alpha[state], alpha[state - 1],
                                 utterance.may_skip_to(state) ? alpha[state - 2] : kImpossible<T>) +
                     log_probs[utterance.class_of(state)];
    }
    std::copy_n(alpha, std::min(states, kept_states), history + step * kept_states);
  }
  return log_sum_exp(alpha[states - 1], alpha[states - 2], kImpossible<T>);
}

// A class's gradient at a step is its probability, less the share of paths that emit it there.
// `result` has the strides of the utterance's `log_probs`.
template <class T>
void differentiate(const Utterance<T>& utterance, int64_t classes, T grad, T* result) {
  const int64_t states = utterance.states();
  const Scratch<T> history(checked_numel({utterance.steps, states}));
  const T likelihood = log_likelihood(utterance, history.data(), states);
  // The backward variables, with two impossible states after the last.
  const Scratch<T> beta(states + 2);
  std::fill(beta.begin(), beta.end(), kImpossible<T>);
  beta[states - 1] = 0;
  for (int64_t step = utterance.steps - 1; step >= 0; --step) {
    const T* log_probs = utterance.log_probs + step * utterance.step_stride;
    T* gradient = result + step * utterance.step_stride;
    // With no path at all, no class has a share.
    const T factor = likelihood == kImpossible<T> ? std::numeric_limits<T>::quiet_NaN() : grad;
    for (int64_t i = 0; i < classes; ++i) gradient[i] = std::exp(log_probs[i]) * factor;
    for (int64_t state = 0; state < states; ++state) {
      const T onwards =
          log_sum_exp(beta[state], beta[state + 1],
                      utterance.may_skip_to(state + 2) ? beta[state + 2] : kImpossible<T>);
      const int64_t emitted = utterance.class_of(state);
      gradient[emitted] -= std::exp(history[step * states + state] + onwards - likelihood) * grad;
      beta[state] = onwards + log_probs[emitted];
    }
  }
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

// The checked steps and labels of each sequence.
class Sequences {
 public:
  Sequences(const TensorBase& log_probs, const TensorBase& targets, const TensorBase& input_lengths,
            const TensorBase& target_lengths, int64_t blank)
      : size_(log_probs.size(1)),
        classes_(log_probs.size(2)),
        blank_(blank),
        log_probs_(log_probs, compute_dtype(log_probs.dtype())),
        steps_(input_lengths, kLong),
        targets_(targets, kLong),
        labels_(size_) {
    for (const int64_t length : IntArrayRef(steps_.data<int64_t>(), size_)) {
      check(length >= 0 && length <= log_probs.size(0),
            "an input length is {}, but log_probs has {} steps", length, log_probs.size(0));
    }
    const StagedInput lengths(target_lengths, kLong);
    find_labels(targets, targets_.data<int64_t>(), IntArrayRef(lengths.data<int64_t>(), size_),
                classes_, labels_.data());
  }

  // Calls `body(index, utterance)` on the pool's threads.
  template <class T, class Body>
  void for_each(const Body& body) const {
    parallel_for(0, size_, 1, [&](int64_t first, int64_t end) {
      for (int64_t i = first; i < end; ++i) {
        body(i, Utterance<T>{.log_probs = log_probs_.data<T>() + i * classes_,
                             .step_stride = size_ * classes_,
                             .steps = steps_.data<int64_t>()[i],
                             .labels = labels_[i].data(),
                             .label_count = std::ssize(labels_[i]),
                             .blank = blank_});
      }
    });
  }

 private:
  int64_t size_;
  int64_t classes_;
  int64_t blank_;
  StagedInput log_probs_;
  StagedInput steps_;
  StagedInput targets_;
  Scratch<IntArrayRef> labels_;
};

template <class T>
void forward_in(const Sequences& batch, const TensorBase& losses, const TensorBase& history) {
  const int64_t kept_states = history.size(2);
  const StagedOutput staged_losses(losses, dtype_of<T>());
  const StagedOutput staged_history(history, dtype_of<T>());
  std::fill_n(staged_history.data<T>(), history.numel(), kImpossible<T>);
  batch.for_each<T>([&](int64_t i, const Utterance<T>& utterance) {
    T* const own = staged_history.data<T>() + i * history.size(1) * kept_states;
    staged_losses.data<T>()[i] = -log_likelihood(utterance, own, kept_states);
  });
  staged_losses.commit();
  staged_history.commit();
}

template <class T>
void backward_in(const Sequences& batch, const TensorBase& grad, const TensorBase& result) {
  const int64_t classes = result.size(2);
  const StagedInput grads(grad, dtype_of<T>());
  const StagedOutput staged(result, dtype_of<T>());
  std::fill_n(staged.data<T>(), result.numel(), T{0});
  batch.for_each<T>([&](int64_t i, const Utterance<T>& utterance) {
    // An infinite loss that was replaced by zero has a gradient of zero, and must pass on no NaN.
    const T own = grads.data<T>()[i];
    if (own != 0) differentiate(utterance, classes, own, staged.data<T>() + i * classes);
  });
  staged.commit();
}

void ctc_forward(const TensorBase& log_probs, const TensorBase& targets,
                 const TensorBase& input_lengths, const TensorBase& target_lengths, int64_t blank,
                 int64_t /*kept_states*/, const TensorBase& losses, const TensorBase& history) {
  const Sequences batch(log_probs, targets, input_lengths, target_lengths, blank);
  (log_probs.dtype() == kDouble ? forward_in<double> : forward_in<float>)(batch, losses, history);
}

void ctc_backward(const TensorBase& grad, const TensorBase& log_probs, const TensorBase& targets,
                  const TensorBase& input_lengths, const TensorBase& target_lengths, int64_t blank,
                  const TensorBase& result) {
  const Sequences batch(log_probs, targets, input_lengths, target_lengths, blank);
  (log_probs.dtype() == kDouble ? backward_in<double> : backward_in<float>)(batch, grad, result);
}

}  // namespace

void register_ctc_kernels() {
  kernels::_ctc_forward.set(kCPU, ctc_forward);
  kernels::_ctc_backward.set(kCPU, ctc_backward);
}

}  // namespace rush::cpu
