#include "autograd/hooks.h"

#include "autograd/history.h"
#include "core/check.h"

namespace rush::autograd {
namespace {

// A user's function never runs under a lock, since it may add or remove hooks.
template <class T>
T copy_under(std::mutex& mutex, const T& value) {
  const std::lock_guard lock(mutex);
  return value;
}

}  // namespace

Tensor Hook::operator()(const Tensor& tensor) const {
  const auto function = copy_under(mutex_, function_);
  return function != nullptr ? (*function)(tensor) : Tensor();
}

void Hook::remove() {
  std::shared_ptr<const Function> removed;
  const std::lock_guard lock(mutex_);
  removed.swap(function_);
}

void Hooks::add(uint32_t result, std::shared_ptr<Hook> hook) {
  const std::lock_guard lock(mutex_);
  hooks_.emplace_back(result, std::move(hook));
}

void Hooks::retain_for(const std::shared_ptr<TensorState>& tensor) {
  const std::lock_guard lock(mutex_);
  retaining_.push_back(tensor);
}

void Hooks::run(std::vector<Tensor>& gradients) const {
  for (const auto& [result, hook] : copy_under(mutex_, hooks_)) {
    Tensor& gradient = gradients[result];
    Tensor changed = gradient.defined() ? (*hook)(gradient) : Tensor();
    if (!changed.defined()) continue;
    check(changed.sizes() == gradient.sizes() && changed.dtype() == gradient.dtype() &&
              changed.device() == gradient.device(),
          "a hook must return a {} tensor of sizes {} on {}, as it was given, but returned {} of "
          "sizes {} on {}",
          gradient.dtype(), gradient.sizes(), gradient.device(), changed.dtype(), changed.sizes(),
          changed.device());
    gradient = std::move(changed);
  }
}

void Hooks::fill_retained(const Step& step, const std::vector<Tensor>& gradients) const {
  for (const std::weak_ptr<TensorState>& weak : copy_under(mutex_, retaining_)) {
    const std::shared_ptr<TensorState> tensor = weak.lock();
    if (tensor == nullptr || tensor->history.function.get() != &step) continue;
    const Tensor& gradient = gradients[tensor->history.input_nr];
    if (!gradient.defined()) continue;
    const std::lock_guard lock(tensor->mutex);
    Tensor& total = tensor->grad;
    total = total.defined() ? total.add(gradient) : gradient.clone(MemoryFormat::Contiguous);
  }
}

}  // namespace rush::autograd
