#include <algorithm>

#include "runtime/plan_passes/accesses.h"
#include "runtime/plan_passes/passes.h"

namespace rush {
namespace {

// What a plan keeps counts against the cache's bound, and so takes the room of other plans. A
// larger result goes with a run so long that computing it again hardly shows.
constexpr size_t kLargestConstant = size_t{128} << 10;
constexpr size_t kMostConstantBytes = size_t{512} << 10;

// Finds the buffers and steps that may differ from run to run. Everything else is constant.
class Variation {
 public:
  Variation(const Plan& plan, const Accesses& accesses)
      : accesses_(accesses), buffer_varies_(plan.buffers.size()), step_varies_(plan.steps.size()) {
    for (size_t buffer = 0; buffer < plan.buffers.size(); ++buffer) {
      if (!may_be_constant(plan.buffers[buffer], buffer)) mark_buffer(buffer);
    }
    for (size_t step = 0; step < plan.steps.size(); ++step) {
      if (plan.steps[step].launch.op->traits.random) mark_step(step);
    }
    spread();
  }

  bool buffer_varies(size_t buffer) const { return buffer_varies_[buffer]; }
  bool step_varies(size_t step) const { return step_varies_[step]; }

  // Has the buffer computed by every run, with all that follows from it.
  void give_up(size_t buffer) {
    mark_buffer(buffer);
    spread();
  }

 private:
  bool may_be_constant(const Buffer& buffer, size_t index) const {
    if (buffer.home == Buffer::Home::Weight) return !accesses_.is_written_from(index, 0);
    if (buffer.home != Buffer::Home::Arena || buffer.bytes() > kLargestConstant) return false;
    // A run sees only the last state of a constant, so no step may look at an earlier one.
    const ArrayRef<Access> all = accesses_.of_buffer(index);
    for (size_t i = 0; i < all.size(); ++i) {
      const bool ends_step = i + 1 == all.size() || all[i + 1].step != all[i].step;
      if (ends_step && !all[i].is_write) return !accesses_.is_written_from(index, all[i].step + 1);
    }
    return true;
  }

  void mark_buffer(size_t buffer) {
    if (!buffer_varies_[buffer]) pending_.push_back(buffer);
    buffer_varies_[buffer] = true;
  }

  void mark_step(size_t step) {
    if (step_varies_[step]) return;
    step_varies_[step] = true;
    for (const Access& access : accesses_.of_step(step)) {
      if (access.is_write) mark_buffer(access.buffer);
    }
  }

  void spread() {
    while (!pending_.empty()) {
      const size_t buffer = pending_.back();
      pending_.pop_back();
      for (const Access& access : accesses_.of_buffer(buffer)) mark_step(access.step);
    }
  }

  const Accesses& accesses_;
  std::vector<bool> buffer_varies_;
  std::vector<bool> step_varies_;
  std::vector<size_t> pending_;
};

}  // namespace

void hoist_constants(Plan& plan, DeviceType /*device*/) {
  const Accesses accesses(plan);
  Variation variation(plan, accesses);
  const auto is_constant = [&](size_t buffer) {
    return plan.buffers[buffer].home == Buffer::Home::Arena && !variation.buffer_varies(buffer);
  };
  // Those that only lead to others are counted too, as giving one up makes its sources the kept.
  size_t bytes = 0;
  for (size_t buffer = 0; buffer < plan.buffers.size(); ++buffer) {
    if (!is_constant(buffer)) continue;
    if (bytes + plan.buffers[buffer].bytes() > kMostConstantBytes) {
      variation.give_up(buffer);
    } else {
      bytes += plan.buffers[buffer].bytes();
    }
  }

  const auto is_in_run = [&](const Access& access) { return variation.step_varies(access.step); };
  for (size_t buffer = 0; buffer < plan.buffers.size(); ++buffer) {
    const ArrayRef<Access> all = accesses.of_buffer(buffer);
    if (is_constant(buffer) && std::any_of(all.begin(), all.end(), is_in_run)) {
      plan.buffers[buffer].home = Buffer::Home::Constant;
    }
  }
  std::vector<Step> steps;
  steps.reserve(plan.steps.size());
  for (const bool varies : {false, true}) {
    plan.setup_steps = steps.size();
    for (size_t step = 0; step < plan.steps.size(); ++step) {
      if (variation.step_varies(step) == varies) steps.push_back(std::move(plan.steps[step]));
    }
  }
  plan.steps = std::move(steps);
}

}  // namespace rush
