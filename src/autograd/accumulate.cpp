#include "autograd/accumulate.h"

#include <rushlight/autograd/grad_mode.h>
#include <rushlight/ops/empty_strided.h>

#include "autograd/history.h"
#include "core/overlap.h"
#include "core/tensor_spec.h"
#include "dispatch/view_base.h"

namespace rush::autograd {
namespace {

// Optimizers are fastest when a gradient lies in memory as its parameter does.
DimVector gradient_strides(const Tensor& leaf) {
  if (leaf.is_non_overlapping_and_dense()) return leaf.strides();
  return contiguous_strides(leaf.sizes());
}

bool has_strides(const Tensor& tensor, IntArrayRef strides) {
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    if (tensor.size(dim) != 1 && tensor.stride(dim) != strides[dim]) return false;
  }
  return true;
}

Tensor first_gradient(const Tensor& leaf, Tensor gradient) {
  const DimVector strides = gradient_strides(leaf);
  if (is_expendable(gradient) && has_strides(gradient, strides)) {
    untie_from_base(gradient);
    return gradient;
  }
  return empty_strided(leaf.sizes(), strides, gradient.options()).copy_(gradient);
}

class Accumulate final : public Step {
 public:
  explicit Accumulate(Tensor leaf) : Step({}), leaf_(std::move(leaf)), state_(state_of(leaf_)) {}

  std::string name() const override { return "AccumulateGrad"; }
  size_t result_count() const override { return 1; }
  GradientSpec expected(uint32_t /*result*/) const override { return gradient_spec_of(leaf_); }
  Hooks* hooks() const override { return &state_.leaf_hooks; }
  // At once, which frees the gradient if the leaf has one already.
  uint64_t priority() const override { return UINT64_MAX; }

  Gradients apply(Gradients gradients, const Wanted& /*wanted*/) override {
    if (!gradients[0].defined() || !leaf_.requires_grad()) return {};
    Tensor& total = state_.grad;
    if (!total.defined()) {
      total = first_gradient(leaf_, std::move(gradients[0]));
    } else if (GradMode::is_enabled() || overlaps_itself(total)) {
      total = total.add(gradients[0]);
    } else {
      total.add_(gradients[0]);
    }
    gradients[0] = leaf_;
    state_.after_accumulation.run(gradients);
    return {};
  }

 private:
  Tensor leaf_;
  TensorState& state_;
};

}  // namespace

std::shared_ptr<Step> accumulator_of(const Tensor& leaf) {
  TensorState& state = state_of(leaf);
  const std::lock_guard lock(state.mutex);
  std::shared_ptr<Step> step = state.accumulator.lock();
  if (step == nullptr) state.accumulator = step = std::make_shared<Accumulate>(leaf);
  return step;
}

GradientSpec gradient_spec_of(const Tensor& tensor) {
  GradientSpec spec = GradientSpec::of(tensor);
  const TensorState* state = tensor.impl().autograd.get();
  if (state != nullptr && state->grad_dtype && !state->history.is_valid()) {
    spec.dtype = *state->grad_dtype;
  }
  return spec;
}

bool is_expendable(const Tensor& gradient) {
  const detail::TensorImpl& impl = gradient.impl();
  const bool is_view = impl.base != nullptr;
  return !GradMode::is_enabled() && gradient.use_count() == 1 && detail::layers_of(impl) == 0 &&
         (!is_view || impl.base->references == 1) &&
         impl.storage->references == (is_view ? 2 : 1) && impl.storage->resizable &&
         !impl.storage->inference && !impl.wrapped_number && !impl.unversioned &&
         gradient.is_non_overlapping_and_dense();
}

void add_gradient(Tensor& total, Tensor gradient) {
  if (!total.defined()) {
    total = std::move(gradient);
  } else if (total.dtype() == gradient.dtype() && is_expendable(total)) {
    total.add_(gradient);
  } else if (total.dtype() == gradient.dtype() && is_expendable(gradient)) {
    total = gradient.add_(total);
  } else {
    total = total.add(gradient);
  }
}

}  // namespace rush::autograd
