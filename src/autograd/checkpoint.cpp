#include <rushlight/autograd/checkpoint.h>

#include <algorithm>
#include <mutex>

#include <rushlight/autograd/grad_mode.h>
#include <rushlight/autograd/saved_tensor_hooks.h>

#include "autograd/autocast_state.h"
#include "autograd/saved_tensor.h"
#include "core/check.h"
#include "core/device_generators.h"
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

struct GeneratorAndState {
  Device device;
  Tensor state = default_generator(device).get_state();
};

// Those of the CPU, and of the devices that `inputs` are on.
std::vector<GeneratorAndState> random_states(const variable_list& inputs) {
  std::vector<GeneratorAndState> states{{kCPU}};
  for (const Tensor& input : inputs) {
    if (!input.defined() || input.is_meta()) continue;
    const auto is_its = [&](const auto& each) { return each.device == input.device(); };
    if (std::none_of(states.begin(), states.end(), is_its)) states.push_back({input.device()});
  }
  return states;
}

// Puts default generators in given states while it lives.
class ReplayedRandomness {
 public:
  explicit ReplayedRandomness(const std::vector<GeneratorAndState>& states) {
    for (const GeneratorAndState& each : states) current_.push_back({each.device});
    apply(states);
  }
  ReplayedRandomness(const ReplayedRandomness&) = delete;
  ReplayedRandomness& operator=(const ReplayedRandomness&) = delete;
  ~ReplayedRandomness() { apply(current_); }

 private:
  static void apply(const std::vector<GeneratorAndState>& states) {
    for (const auto& [device, state] : states) default_generator(device).set_state(state);
  }

  std::vector<GeneratorAndState> current_;
};

class Region : public std::enable_shared_from_this<Region> {
 public:
  // The inputs are saved as any tensor is, so an outer checkpoint or hook takes them too.
  Region(Body body, const variable_list& inputs)
      : body_(std::move(body)),
        inputs_(inputs.begin(), inputs.end()),
        random_states_(random_states(inputs)) {}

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
    const ReplayedRandomness randomness(random_states_);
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
  std::vector<GeneratorAndState> random_states_;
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
