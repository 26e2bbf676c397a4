// The dispatch layer that casts arguments for mixed precision.

#include <rushlight/autocast.h>

#include <algorithm>

#include <rushlight/tensor.h>

#include "autograd/autocast_state.h"
#include "core/check.h"
#include "core/make_tensor.h"
#include "dispatch/user_kernels.h"
#include "ops/autocast/policy.h"

namespace rush {
namespace {

constinit thread_local AutocastState current;

size_t index_of(DeviceType device) { return static_cast<size_t>(device); }

bool is_cast(const TensorBase& tensor) {
  return tensor.defined() && current.is_on[index_of(tensor.device().type())] &&
         is_autocast_dtype(tensor.dtype()) && !is_wrapped_number(tensor);
}

void cast_arguments(AutocastPolicy policy, Stack& arguments) {
  std::vector<ScalarType> given;
  ScalarType lower = kBFloat16;
  for (const IValue& argument : arguments) {
    for (const TensorBase& tensor : argument.tensors()) {
      if (!is_cast(tensor)) continue;
      given.push_back(tensor.dtype());
      lower = current.dtype[index_of(tensor.device().type())];
    }
  }
  const ScalarType dtype = autocast_dtype(policy, lower, given);
  for (IValue& argument : arguments) {
    if (argument.tensors().empty()) continue;
    std::vector<TensorBase> tensors = argument.tensors().vec();
    for (TensorBase& tensor : tensors) {
      if (is_cast(tensor)) tensor = Tensor(tensor).to(dtype);
    }
    argument = argument.is_tensor() ? IValue(tensors[0]) : ArrayRef<TensorBase>(tensors);
  }
}

Stack handle_call(const Operator& op, Stack& arguments) {
  const bool is_recurrent = is_recurrent_layer(op);
  if (is_recurrent) cast_arguments(AutocastPolicy::Widest, arguments);
  if (is_recurrent || is_custom(op) || autocast_sees_parts_of(op)) {
    return op.call_below(Layer::Autocast, arguments);
  }
  // What is one kernel in PyTorch may be a composite here, whose parts must keep their dtypes.
  const LayerGuard parts_are_not_cast(Layer::Autocast, false);
  const AutocastPolicy policy = cpu_autocast_policy(op);
  if (policy != AutocastPolicy::None) cast_arguments(policy, arguments);
  return op.call_below(Layer::Autocast, arguments);
}

}  // namespace

AutocastState autocast_state() { return current; }

void set_autocast_state(const AutocastState& state) {
  current = state;
  thread_layers.included &= ~bit_of(Layer::Autocast);
  if (std::find(state.is_on.begin(), state.is_on.end(), true) == state.is_on.end()) return;
  set_layer_handler(Layer::Autocast, handle_call);
  thread_layers.included |= bit_of(Layer::Autocast);
}

namespace autocast {

bool is_autocast_enabled(DeviceType device) { return current.is_on[index_of(device)]; }

void set_autocast_enabled(DeviceType device, bool enabled) {
  AutocastState state = current;
  state.is_on[index_of(device)] = enabled;
  set_autocast_state(state);
}

ScalarType get_autocast_dtype(DeviceType device) { return current.dtype[index_of(device)]; }

void set_autocast_dtype(DeviceType device, ScalarType dtype) {
  check<ValueError>(dtype == kBFloat16 || dtype == kHalf,
                    "autocast computes in bfloat16 or float16, not {}", dtype);
  current.dtype[index_of(device)] = dtype;
}

}  // namespace autocast
}  // namespace rush
