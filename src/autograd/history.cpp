#include "autograd/history.h"

#include <rushlight/autograd/grad_mode.h>

#include "autograd/accumulate.h"
#include "autograd/call_site.h"
#include "autograd/record.h"
#include "autograd/views.h"
#include "core/check.h"
#include "dispatch/view_base.h"

namespace rush::autograd {
namespace {

bool has_stale_history(const Tensor& view) {
  const detail::TensorImpl& impl = view.impl();
  const TensorState* state = impl.autograd.get();
  const bool has_history = state != nullptr && state->history.is_valid();
  if (has_history && state->history_version == view._version()) return false;
  // After `set_data`, the base has other memory.
  return !impl.no_grad_view && (impl.base->layers & detail::kRequiresGradBit) != 0 &&
         impl.base->storage == impl.storage;
}

// A write may have given the base another history, so the view is taken again.
void renew_history(const Tensor& view) {
  check(view.impl().autograd == nullptr || !view.impl().autograd->is_custom_view,
        "a custom function returned a view of its input, which was then written. The function's "
        "backward would be passed over: make it return a clone.");
  const InferenceMode recording(false);
  const NoCallSites under_lock;
  const Tensor base(base_of(view));
  const Tensor again = view_again(base, Geometry::of(base), Geometry::of(view));
  set_history(view, state_of(again).history);
}

}  // namespace

TensorState& state_of(const TensorBase& tensor) {
  detail::TensorImpl& impl = tensor.impl();
  if (impl.autograd == nullptr) impl.autograd = std::make_shared<TensorState>(&impl);
  return *impl.autograd;
}

Edge history_of(const Tensor& tensor) {
  const std::shared_ptr<TensorState>& state = tensor.impl().autograd;
  if (!tensor.is_view()) return state != nullptr ? state->history : Edge();
  // Threads that only read a view may all find its history out of date.
  static std::recursive_mutex renewal;
  Edge outdated;  // Freed after the lock, as that may destroy a user's hooks.
  const std::lock_guard lock(renewal);
  if (has_stale_history(tensor)) {
    outdated = state_of(tensor).history;
    renew_history(tensor);
  }
  return state != nullptr ? state->history : Edge();
}

Edge gradient_edge(const Tensor& tensor) {
  if (!tensor.requires_grad()) return {};
  Edge edge = history_of(tensor);
  if (edge.is_valid() || tensor.is_view()) return edge;
  return {accumulator_of(tensor), 0};
}

void set_history(const TensorBase& tensor, Edge edge) {
  TensorState& state = state_of(tensor);
  if (state.retains_grad) step_of(edge).ensure_hooks().retain_for(tensor.impl().autograd);
  std::swap(state.history, edge);
  release(edge.function);
  state.history_version = tensor._version();
  set_requires_grad_bit(tensor, true);
}

void clear_history(const TensorBase& tensor) {
  TensorState& state = state_of(tensor);
  release(state.history.function);
  state.history = {};
  state.retains_grad = false;
  set_requires_grad_bit(tensor, false);
}

void set_requires_grad_bit(const TensorBase& tensor, bool on) {
  if (on) install_layer();
  uint8_t& layers = tensor.impl().layers;
  if (((layers & detail::kRequiresGradBit) != 0) != on) layers ^= detail::kRequiresGradBit;
}

}  // namespace rush::autograd
