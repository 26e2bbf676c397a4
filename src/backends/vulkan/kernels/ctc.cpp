// Connectionist temporal classification, one step of all sequences at a time. A target of n labels
// has 2n + 1 states: the odd ones are its labels, and the even ones the blanks around them.

#include "backends/vulkan/primitives/indexed.h"
#include "backends/vulkan/primitives/moves.h"
#include "backends/vulkan/primitives/requirements.h"
#include "core/check.h"
#include "core/visit_dtype.h"
#include "kernels/_ctc_backward.h"
#include "kernels/_ctc_forward.h"

namespace rush::vulkan_backend {
namespace {

Term log_sum_exp(const Term& a, const Term& b, const Term& c) {
  const Term largest = maximum(maximum(a, b), c);
  const Term shift = where(equal(largest, -kInfinity), 0, largest);
  return log(exp(a - shift) + exp(b - shift) + exp(c - shift)) + shift;
}

struct Arguments {
  const TensorBase& log_probs;
  const TensorBase& targets;
  const TensorBase& input_lengths;
  const TensorBase& target_lengths;
  int64_t blank;
};

// Where each sequence's labels begin among the targets, and then the longest one's length.
std::pair<View, int64_t> locate_labels(const Arguments& call) {
  const std::vector<int64_t> lengths = integers_on_host(call.target_lengths);
  const bool is_padded = call.targets.dim() == 2;
  std::vector<int64_t> starts;
  int64_t next = 0;
  int64_t longest = 0;
  for (const int64_t length : lengths) {
    const int64_t room = is_padded ? call.targets.size(1) : call.targets.numel() - next;
    check(length >= 0 && length <= room,
          "target_lengths[{}] is {}, but the targets have {} labels for it", starts.size(), length,
          room);
    starts.push_back(std::exchange(next, next + (is_padded ? room : length)));
    longest = std::max(longest, length);
  }
  check(next == call.targets.numel(), "target_lengths add up to {}, but there are {} targets", next,
        call.targets.numel());
  return {View::uploaded(starts.data(), {std::ssize(starts), 1}, kLong), longest};
}

// Its tensors have steps, sequences and states, or the last two of those.
class Lattice {
 public:
  explicit Lattice(const Arguments& call)
      : steps(call.log_probs.size(0)),
        lengths_(View(call.input_lengths).inserted(1)),
        last_state_(stored(2 * Term(View(call.target_lengths).inserted(1)))) {
    require_range(
        lengths_, 0, steps,
        {FaultKind::Error, "an input length is {0}, but log_probs has {1} steps", {steps}});
    const auto [starts, longest] = locate_labels(call);
    states_ = 2 * longest + 1;
    const Term state = counting(states_);
    const Term is_label = both(Term(kAnd, {state, 1}), state <= last_state_);
    const View places = stored(starts + Term(kShiftRight, {state, 1}));
    classes = stored(where(is_label, gathered(flattened(call.targets), places), call.blank));
    const int64_t count = call.log_probs.size(2);
    require_range(classes, 0, count - 1,
                  {FaultKind::Error, "target {0} is out of range for {1} classes", {count}});
    emissions_ = stored(
        where(state <= last_state_,
              Term(gathered(call.log_probs, classes)).to(compute_dtype(call.log_probs.dtype())),
              -kInfinity));
    // Whether a path may reach a state without the blank before it.
    skips_ = View::temporary({classes.size(0), states_ + 2}, kBool);
    fill(skips_, false);
    if (longest > 1) {
      const auto labels_from = [&](int64_t first) {
        return classes.narrowed(1, first, states_ - 2);
      };
      assign(skips_.narrowed(1, 2, states_ - 2),
             both(Term(kAnd, {counting(states_ - 2), 1}), differ(labels_from(2), labels_from(0))));
    }
  }

  // The logarithms of the chances of all paths up to each state, and of all whole paths.
  std::pair<View, View> forward() const {
    const View rows = impossible(steps + 1);
    fill(rows.selected(0, 0).selected(1, 2), 0);
    for (int64_t step = 0; step < steps; ++step) {
      const auto before = [&](int64_t back) { return shifted(rows.selected(0, step), 2 - back); };
      const Term reached =
          log_sum_exp(before(0), before(1), where(shifted(skips_, 0), before(2), -kInfinity));
      assign(shifted(rows.selected(0, step + 1), 2),
             where(is_running(step), reached + emissions_.selected(0, step), before(0)));
    }
    const auto final = [&](int64_t back) {
      return gathered(shifted(rows.selected(0, steps), 2 - back), last_state_);
    };
    return {shifted(rows.narrowed(0, 1, steps), 2),
            stored(log_sum_exp(final(0), final(1), -kInfinity))};
  }

  // Those of all paths on from each state, without its own emission.
  View backward() const {
    const View onwards = impossible(steps);
    const View later = impossible(1).selected(0, 0);
    assign(shifted(later, 0), where(equal(counting(states_), last_state_), 0, -kInfinity));
    for (int64_t step = steps - 1; step >= 0; --step) {
      const View row = shifted(onwards.selected(0, step), 0);
      assign(row, log_sum_exp(shifted(later, 0), shifted(later, 1),
                              where(shifted(skips_, 2), shifted(later, 2), -kInfinity)));
      assign(shifted(later, 0),
             where(is_running(step), Term(row) + emissions_.selected(0, step), shifted(later, 0)));
    }
    return shifted(onwards, 0);
  }

  Term is_running(const Term& step) const { return step < lengths_; }
  Term each_step() const { return View::positions({steps, 1, 1}, {1, 0, 0}); }

  int64_t steps;
  View classes;

 private:
  // With two spare states.
  View impossible(int64_t count) const {
    const View rows = View::temporary({count, classes.size(0), states_ + 2}, emissions_.dtype);
    fill(rows, -kInfinity);
    return rows;
  }

  View shifted(const View& rows, int64_t first) const { return rows.narrowed(-1, first, states_); }

  View lengths_;
  View last_state_;
  int64_t states_ = 0;
  View emissions_;
  View skips_;
};

void ctc_forward(const TensorBase& log_probs, const TensorBase& targets,
                 const TensorBase& input_lengths, const TensorBase& target_lengths, int64_t blank,
                 int64_t kept_states, const TensorBase& losses, const TensorBase& history) {
  const Lattice lattice({log_probs, targets, input_lengths, target_lengths, blank});
  const auto [variables, likelihoods] = lattice.forward();
  assign(losses, -Term(likelihoods.selected(1, 0)));
  const int64_t kept = std::min(kept_states, variables.size(2));
  fill(history, -kInfinity);
  assign(
      View(history).moved(1, 0).narrowed(2, 0, kept),
      where(lattice.is_running(lattice.each_step()), variables.narrowed(2, 0, kept), -kInfinity));
}

// A class's gradient at a step is its probability, less the share of paths that emit it there.
void ctc_backward(const TensorBase& grad, const TensorBase& log_probs, const TensorBase& targets,
                  const TensorBase& input_lengths, const TensorBase& target_lengths, int64_t blank,
                  const TensorBase& result) {
  const Lattice lattice({log_probs, targets, input_lengths, target_lengths, blank});
  const auto [variables, likelihoods] = lattice.forward();
  const View slopes = stored(exp(log_probs));
  fold_indexed(kSum, slopes, lattice.classes,
               stored(-exp(Term(variables) + lattice.backward() - likelihoods)));
  // An infinite loss that was replaced by zero has a gradient of zero, and must pass on no NaN.
  const Term factor = View(grad).inserted(1);
  const Term counts = both(lattice.is_running(lattice.each_step()), differ(factor, 0));
  assign(result, where(counts, slopes * where(equal(likelihoods, -kInfinity), kNaN, factor), 0));
}

}  // namespace

void register_ctc_kernels() {
  kernels::_ctc_forward.set(kVulkan, ctc_forward);
  kernels::_ctc_backward.set(kVulkan, ctc_backward);
}

}  // namespace rush::vulkan_backend
