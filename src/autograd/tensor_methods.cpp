// The methods of `Tensor` that concern autograd.

#include <rushlight/autograd/backward.h>
#include <rushlight/autograd/grad_mode.h>

#include "autograd/accumulate.h"
#include "autograd/history.h"
#include "core/check.h"
#include "core/make_tensor.h"
#include "core/set_storage.h"
#include "dispatch/view_base.h"

namespace rush {
namespace {

using autograd::history_of;
using autograd::state_of;

void check_leaf(const Tensor& tensor, const char* what) {
  check(tensor.is_leaf(), "only a leaf has {}, and an operator made this tensor", what);
}

std::shared_ptr<autograd::Hook> new_hook(const Tensor& tensor, autograd::Hook::Function function,
                                         unsigned& number) {
  check(tensor.requires_grad(), "a tensor that does not require gradients can have no hook");
  autograd::TensorState& state = state_of(tensor);
  const std::lock_guard lock(state.mutex);
  number = static_cast<unsigned>(state.hooks.size());
  return state.hooks.emplace_back(std::make_shared<autograd::Hook>(std::move(function)));
}

}  // namespace

const Tensor& Tensor::requires_grad_(bool requires_grad) const {
  if (!is_leaf()) {
    check(requires_grad, "only a leaf can stop requiring gradients. Use detach() instead.");
    return *this;
  }
  if (requires_grad) {
    check(autograd::is_differentiable(dtype()),
          "only a floating or complex tensor can require gradients, but this one is {}", dtype());
    check<NotImplementedError>(!is_nested(), "a nested tensor cannot require gradients. Pad it.");
    check(!is_inference() || InferenceMode::is_enabled(),
          "a tensor made in inference mode cannot require gradients outside it. Clone it first.");
    state_of(*this);
  }
  // A leaf's gradient is its own, whatever it was a view of.
  if (requires_grad || this->requires_grad()) untie_from_base(*this);
  autograd::set_requires_grad_bit(*this, requires_grad);
  return *this;
}

bool Tensor::is_leaf() const { return !history_of(*this).is_valid(); }
std::shared_ptr<autograd::Node> Tensor::grad_fn() const { return history_of(*this).function; }
int64_t Tensor::output_nr() const { return history_of(*this).input_nr; }

Tensor Tensor::_base() const {
  check(is_view(), "only a view has a base");
  return Tensor(base_of(*this));
}

void Tensor::backward(const Tensor& gradient, std::optional<bool> retain_graph, bool create_graph,
                      std::optional<TensorList> inputs) const {
  check(!inputs || !inputs->empty(), "the inputs of backward() must not be an empty list");
  autograd::backward({*this}, {gradient}, retain_graph, create_graph,
                     inputs.value_or(TensorList()).vec());
}

const Tensor& Tensor::grad() const {
  static const Tensor kNone;
  const autograd::TensorState* state = defined() ? impl().autograd.get() : nullptr;
  return state != nullptr ? state->grad : kNone;
}

GradientSlot& Tensor::mutable_grad() const { return state_of(*this).grad; }

GradientSlot& GradientSlot::operator=(Tensor gradient) {
  if (owner_ != nullptr && gradient.defined()) {
    owner_->references.fetch_add(1, std::memory_order_relaxed);
    const Tensor owner{TensorBase(owner_)};
    const autograd::GradientSpec spec = autograd::gradient_spec_of(owner);
    check(!gradient.is_same(owner), "a tensor cannot be its own gradient");
    check(gradient.sizes() == spec.sizes && gradient.device() == spec.device,
          "expected a gradient of sizes {} on {}, but got {} on {}", spec.sizes, spec.device,
          gradient.sizes(), gradient.device());
    check(!spec.dtype || gradient.dtype() == *spec.dtype,
          "expected a {} gradient, but got {}. Cast it, or change the tensor's grad_dtype.",
          spec.dtype.value_or(gradient.dtype()), gradient.dtype());
  }
  static_cast<Tensor&>(*this) = std::move(gradient);
  return *this;
}

void Tensor::retain_grad() const {
  check(requires_grad(), "a tensor that does not require gradients has none to retain");
  const autograd::Edge history = history_of(*this);
  if (!history.is_valid() || std::exchange(state_of(*this).retains_grad, true)) return;
  step_of(history).ensure_hooks().retain_for(impl().autograd);
}

bool Tensor::retains_grad() const { return impl().autograd && impl().autograd->retains_grad; }

std::optional<ScalarType> Tensor::grad_dtype() const {
  check_leaf(*this, "a grad_dtype");
  return autograd::gradient_spec_of(*this).dtype;
}

void Tensor::set_grad_dtype(const std::optional<ScalarType>& dtype) const {
  check_leaf(*this, "a grad_dtype");
  if (dtype) {
    check(autograd::is_differentiable(*dtype), "a gradient is floating or complex, not {}", *dtype);
    check(!grad().defined() || grad().dtype() == *dtype,
          "grad_dtype cannot be {} while the tensor has a {} gradient. Clear that first.", *dtype,
          grad().defined() ? grad().dtype() : *dtype);
  }
  state_of(*this).grad_dtype.emplace(dtype);
}

unsigned Tensor::add_hook(std::function<Tensor(const Tensor&)> hook) const {
  unsigned number = 0;
  auto added = new_hook(*this, std::move(hook), number);
  if (const autograd::Edge history = history_of(*this); history.is_valid()) {
    step_of(history).ensure_hooks().add(history.input_nr, std::move(added));
  } else {
    state_of(*this).leaf_hooks.add(0, std::move(added));
  }
  return number;
}

unsigned autograd::register_post_accumulate_grad_hook(const Tensor& leaf,
                                                      std::function<void(const Tensor&)> hook) {
  check_leaf(leaf, "a gradient that accumulates");
  const auto call = [hook = std::move(hook)](const Tensor& tensor) {
    hook(tensor);
    return Tensor();
  };
  unsigned number = 0;
  state_of(leaf).after_accumulation.add(0, new_hook(leaf, call, number));
  return number;
}

void Tensor::remove_hook(unsigned number) const {
  autograd::TensorState& state = state_of(*this);
  std::unique_lock lock(state.mutex);
  check<IndexError>(number < state.hooks.size(), "this tensor has no hook number {}", number);
  const std::shared_ptr<autograd::Hook> hook = state.hooks[number];
  lock.unlock();
  hook->remove();
}

Tensor Tensor::data() const {
  Tensor alias = detach();
  alias.impl().unversioned = true;
  return alias;
}

void Tensor::set_data(const Tensor& source) const {
  check(!requires_grad() || autograd::is_differentiable(source.dtype()),
        "a tensor that requires gradients must stay floating or complex, not become {}",
        source.dtype());
  check<NotImplementedError>(impl().kind == nullptr && source.impl().kind == nullptr &&
                                 !_is_zerotensor() && !is_conj() && !is_neg(),
                             "set_data takes no nested or quantized tensor, and changes no "
                             "conjugated, negated or zero one");
  const NoGradGuard no_grad;
  const bool is_lazy = (source.impl().layers & bit_of(Layer::TensorKind)) != 0;
  set_storage(*this, is_lazy ? source.clone() : source);
}

}  // namespace rush
