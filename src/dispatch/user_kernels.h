#pragma once

// The functions that users give to operators, their own and the built-in ones.

#include <functional>
#include <memory>

#include "dispatch/operator.h"

namespace rush {

struct UserKernel {
  /// From the first choice to the last. An `Autograd` kernel takes only the calls that are
  /// recorded.
  enum class Scope { OneDevice, DevicesWithData, Composite, Autograd };

  Scope scope;
  /// For `Scope::OneDevice`.
  DeviceType device = kCPU;
  /// Whether a tracer may run it.
  bool is_traceable = false;
  std::function<Stack(const Operator&, ArrayRef<IValue> arguments)> function;
};

/// Among kernels of one scope, the last one added wins.
void add_user_kernel(const Operator& op, std::shared_ptr<const UserKernel> kernel);
/// The caller keeps `kernel` alive meanwhile. Calls that have already chosen it still finish.
void remove_user_kernel(const Operator& op, const UserKernel& kernel);

/// Counts the additions and removals, so that what was traced before one is not used after it.
int64_t user_kernel_changes();

/// The `Operator::run` of each operator that a user defines.
Stack run_custom_operator(const Operator& op, const IValue* arguments);

/// Null if the operator has none.
std::shared_ptr<const UserKernel> autograd_kernel(const Operator& op);
/// Whether the kernel for this call serves all devices, so that it may be made of other operators.
bool may_call_operators(const Operator& op, ArrayRef<IValue> arguments);

inline bool is_custom(const Operator& op) { return op.run == run_custom_operator; }

}  // namespace rush
