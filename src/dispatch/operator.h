#pragma once

#include <atomic>
#include <string_view>
#include <vector>

#include "dispatch/kernel_slot.h"
#include "dispatch/layers.h"
#include "dispatch/schema.h"

namespace rush {
namespace autograd {
struct Derivative;
}

/// One overload of an operator, for callers that know it only by name: graphs, Python and layers.
/// The generator defines these from the tables in `src/ops`.
struct Operator {
  struct Traits {
    /// Each output element comes from the matching input elements alone, so the output may have
    /// any strides, and may be one of the inputs.
    bool pointwise = false;
    /// Two calls give different results.
    bool random = false;
    /// It may return its first argument or a view of it, though the schema does not say so.
    bool may_alias = false;
    /// It may hand its tensors to a kernel, which views and composites never do themselves.
    bool reads_elements = false;
  };

  /// The schema as text, which starts with the namespace.
  const char* declaration;
  Traits traits;
  /// Runs the operator below all layers, on arguments that are already coerced.
  Stack (*run)(const Operator& self, const IValue* arguments);
  /// Null unless this operator has kernels that write to given outputs.
  const AnyKernelSlot* kernels = nullptr;
  /// Calls one of those, with no check at all.
  void (*run_kernel)(AnyKernelSlot::Function kernel, const IValue* arguments,
                     const TensorBase* outputs) = nullptr;
  /// For an in-place form such as `add_`, the operator that returns a new tensor instead.
  const Operator* functional = nullptr;
  /// For a fused operator: as `run`, but always by its composite.
  Stack (*run_composite)(const Operator& self, const IValue* arguments) = nullptr;
  /// Autograd fills this in before the first tensor requires gradients.
  mutable const autograd::Derivative* derivative = nullptr;
  mutable std::atomic<const Schema*> parsed_schema{nullptr};
  /// How many kernels users have registered for it, which `Layer::UserKernel` calls.
  mutable std::atomic<int> user_kernels{0};

  /// "aten::add.Tensor", or "aten::relu" for a default overload.
  std::string_view full_name() const;
  /// "add": what errors say.
  std::string_view short_name() const;
  const Schema& schema() const;

  /// Calls it as a user would. Trailing arguments that have defaults may be left out.
  Stack call(Stack arguments) const;
  /// For a layer's handler: passes the call on to the layers after `layer`. Operators that this
  /// one calls in turn meet all layers again, unless a `LayerGuard` turns them off.
  Stack call_below(Layer layer, Stack& arguments) const;
};

inline bool has_user_kernel(const Operator& op) { return op.user_kernels.load() > 0; }

/// Makes an operator that a user defined known to `find_operator`. Loaded graphs may point to it
/// even after it is unregistered, so it must never be destroyed. Throws if its name is taken.
void register_operator(const Operator& op);
void unregister_operator(const Operator& op);
std::vector<const Operator*> registered_operators();

/// By `full_name`. Null if there is none.
const Operator* find_operator(std::string_view full_name);
/// Throws a `NotImplementedError` if there is none.
const Operator& get_operator(std::string_view full_name);

/// Every built-in operator, sorted by `full_name`. The generator defines it.
ArrayRef<const Operator*> all_operators();

}  // namespace rush
