#include <rushlight/autograd/checkpoint.h>

#include <mutex>

#include <rushlight/autograd/grad_mode.h>
#include <rushlight/autograd/saved_tensor_hooks.h>

#include "autograd/autocast_state.h"
#include "autograd/saved_tensor.h"
#include "core/check.h"
#include "core/shape.h"

namespace rush::autograd {
namespace {

using Body = std::function<variable_list(const variable_list&)>;

// Stands for one saved tensor. The step that saved it owns it, so a recomputed value is freed as
// soon as that step has run.
struct Placeholder {
  DimVector sizes;
  ScalarType dtype;
  Tensor value;
};

// Puts the default generator in a given state while it lives.
class ReplayedRandomness {
 public:
  explicit ReplayedRandomness(const Tensor& state) { default_generator().set_state(state); }
  ReplayedRandomness(const ReplayedRandomness&) = delete;
  ReplayedRandomness& operator=(const ReplayedRandomness&) = delete;
  ~ReplayedRandomness() { default_generator().set_state(current_); }

 private:
  Tensor current_ = default_generator().get_state();
};

class Region : public std::enable_shared_from_this<Region> {
 public:
  // The inputs are saved as any tensor is, so an outer checkpoint or hook takes them too.
  Region(Body body, const variable_list& inputs)
      : body_(std::move(body)), inputs_(inputs.begin(), inputs.end()) {}

  variable_list run_forward(const variable_list& inputs) {
    const SavedTensorHooks hooks([this](const Tensor& tensor) -> SavedTensorHooks::Unpack {
      auto placeholder = std::make_shared<Placeholder>(Placeholder{tensor.sizes(), tensor.dtype()});
      placeholders_.push_back(placeholder);
      return [region = shared_from_this(), placeholder] { return region->value_of(*placeholder); };
    });
    return body_(inputs);
  }

 private:
  Tensor value_of(const Placeholder& placeholder) {
    const std::lock_guard lock(mutex_);
    if (!placeholder.value.defined()) recompute();
    return placeholder.value;
  }

  void recompute() {
    variable_list inputs;
    for (const SavedTensor& input : inputs_) inputs.push_back(input.unpack_argument());
    const ReplayedRandomness randomness(random_state_);
    const AutocastScope autocast(autocast_);
    const AutoGradMode recording(true);
    size_t count = 0;
    const SavedTensorHooks hooks([&](const Tensor& tensor) -> SavedTensorHooks::Unpack {
      fill(count++, tensor);
      return [tensor] { return tensor; };
    });
    body_(inputs);
    check(count == placeholders_.size(),
          "a checkpointed function must do the same each time, but it saved {} tensors and then {}",
          placeholders_.size(), count);
  }

  void fill(size_t index, const Tensor& tensor) {
    const auto placeholder = index < placeholders_.size() ? placeholders_[index].lock() : nullptr;
    if (placeholder == nullptr) return;
    check(tensor.sizes() == placeholder->sizes && tensor.dtype() == placeholder->dtype,
          "a checkpointed function must do the same each time, but it saved a {} tensor of sizes "
          "{}, and then {} of sizes {}",
          placeholder->dtype, placeholder->sizes, tensor.dtype(), tensor.sizes());
    placeholder->value = tensor;
  }

  Body body_;
  std::vector<SavedTensor> inputs_;
  Tensor random_state_ = default_generator().get_state();
  AutocastState autocast_ = autocast_state();
  std::vector<std::weak_ptr<Placeholder>> placeholders_;
  std::recursive_mutex mutex_;
};

}  // namespace

variable_list checkpoint(Body function, const variable_list& inputs) {
  if (!GradMode::is_enabled()) return function(inputs);
  return std::make_shared<Region>(std::move(function), inputs)->run_forward(inputs);
}

Tensor checkpoint(std::function<Tensor(const Tensor&)> function, const Tensor& input) {
  const auto on_list = [function = std::move(function)](const variable_list& inputs) {
    return variable_list{function(inputs[0])};
  };
  return checkpoint(Body(on_list), variable_list{input})[0];
}

}  // namespace rush::autograd
