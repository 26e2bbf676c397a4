#include "runtime/plan_passes/accesses.h"

#include <numeric>

namespace rush {

Accesses::Accesses(const Plan& plan)
    : buffer_starts_(plan.buffers.size() + 2), writes_ends_(plan.buffers.size()) {
  // A traced storage has nothing to release, so its context is free to say which buffer it is.
  for (size_t i = 0; i < plan.buffers.size(); ++i) {
    plan.buffers[i].view.impl().storage->context = reinterpret_cast<void*>(i);
  }

  constexpr size_t kUsualTensorsPerStep = 5;
  by_step_.reserve(plan.steps.size() * kUsualTensorsPerStep);
  step_starts_.reserve(plan.steps.size() + 1);
  for (size_t step = 0; step < plan.steps.size(); ++step) {
    step_starts_.push_back(by_step_.size());
    const auto add = [&](ArrayRef<TensorBase> tensors, bool is_write) {
      for (const TensorBase& tensor : tensors) {
        if (!tensor.defined() || !tensor.is_meta()) continue;
        const size_t buffer = buffer_of(tensor);
        by_step_.push_back({&tensor, step, buffer, is_write});
        ++buffer_starts_[buffer + 2];
        if (is_write) writes_ends_[buffer] = step + 1;
      }
    };
    const Launch& launch = plan.steps[step].launch;
    const std::vector<Argument>& declared = launch.op->schema().arguments;
    for (size_t i = 0; i < launch.arguments.size(); ++i) {
      if (declared[i].type.base != ArgumentType::Base::Tensor) continue;
      add(launch.arguments[i].tensors(), declared[i].is_written);
    }
    add(launch.outputs, true);
  }
  step_starts_.push_back(by_step_.size());

  // A counting sort. Filling a buffer's part moves the next entry from its start to its end.
  std::partial_sum(buffer_starts_.begin(), buffer_starts_.end(), buffer_starts_.begin());
  by_buffer_.resize(by_step_.size());
  for (const Access& access : by_step_) by_buffer_[buffer_starts_[access.buffer + 1]++] = access;
}

bool Accesses::defines_buffer(const Access& write) const {
  const ArrayRef<Access> all = of_buffer(write.buffer);
  return all[0].tensor == write.tensor && !is_written_from(write.buffer, write.step + 1) &&
         (all.size() == 1 || all[1].step != write.step);
}

void erase_steps(Plan& plan, const std::vector<bool>& is_erased) {
  size_t kept = 0;
  for (size_t step = 0; step < plan.steps.size(); ++step) {
    if (is_erased[step]) continue;
    if (kept != step) plan.steps[kept] = std::move(plan.steps[step]);
    ++kept;
  }
  plan.steps.resize(kept);
}

}  // namespace rush
