#include "dispatch/user_kernels.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "core/check.h"
#include "dispatch/tracer.h"

namespace rush {
namespace {

using Scope = UserKernel::Scope;
using KernelPointer = std::shared_ptr<const UserKernel>;

// No kernel is called or destroyed under the mutex, since Python's take the interpreter's lock.
struct KernelTable {
  std::mutex mutex;
  std::map<const Operator*, std::vector<KernelPointer>> by_operator;
  int built_in_count = 0;
};

// Never destroyed, since a user's static library may go at any point of the exit.
KernelTable& kernel_table() {
  static auto* const table = new KernelTable;
  return *table;
}

bool serves(const UserKernel& kernel, DeviceType device) {
  if (kernel.scope == Scope::OneDevice) return kernel.device == device;
  if (kernel.scope == Scope::DevicesWithData) return device != kMeta;
  return kernel.scope == Scope::Composite;
}

KernelPointer find_kernel(const Operator& op, DeviceType device) {
  KernelTable& table = kernel_table();
  const std::lock_guard lock(table.mutex);
  KernelPointer best;
  for (const KernelPointer& kernel : table.by_operator[&op]) {
    if (serves(*kernel, device) && (!best || kernel->scope <= best->scope)) best = kernel;
  }
  return best;
}

DeviceType device_of(ArrayRef<IValue> arguments) {
  if (const Tracer* tracer = Tracer::current()) return tracer->target();
  for (const IValue& argument : arguments) {
    if (argument.kind() == IValue::Kind::Device && !argument.to_device().is_cpu()) {
      return argument.to_device().type();
    }
    for (const TensorBase& tensor : argument.tensors()) {
      if (tensor.defined() && !tensor.is_cpu()) return tensor.device().type();
    }
  }
  return kCPU;
}

bool share_memory(const TensorBase& a, const TensorBase& b) {
  if (!a.defined() || !b.defined()) return false;
  // Memory that went through another library comes back as another storage.
  const detail::StorageImpl& first = *a.impl().storage;
  const detail::StorageImpl& second = *b.impl().storage;
  if (first.data == nullptr || second.data == nullptr) return &first == &second;
  return std::less()(first.data, second.data + second.nbytes) &&
         std::less()(second.data, first.data + first.nbytes);
}

// Graphs trust the schema about which tensors share memory, so any other result gets its own.
void separate(IValue& result, std::vector<TensorBase>& others) {
  if (result.tensors().empty()) return;
  std::vector<TensorBase> tensors = result.tensors().vec();
  for (TensorBase& tensor : tensors) {
    const auto shares = [&](const TensorBase& other) { return share_memory(tensor, other); };
    if (std::any_of(others.begin(), others.end(), shares)) {
      tensor = get_operator("aten::clone").call({tensor})[0].to_tensor();
    }
    others.push_back(tensor);
  }
  result = result.is_tensor() ? IValue(tensors[0]) : ArrayRef<TensorBase>(tensors);
}

Stack run_kernel(const Operator& op, const UserKernel& kernel, ArrayRef<IValue> arguments) {
  Stack results = kernel.function(op, arguments);
  std::vector<TensorBase> others;
  for (const IValue& argument : arguments) {
    others.insert(others.end(), argument.tensors().begin(), argument.tensors().end());
  }
  const std::vector<Argument>& returns = op.schema().returns;
  for (size_t i = 0; i < returns.size(); ++i) {
    // Some built-in operators leave one of several results out.
    check<TypeError>(!results[i].is_none() || returns[i].type.is_optional || returns.size() > 1,
                     "the kernel returned None, but the schema promises a {}", returns[i].type);
    if (returns[i].alias_set == 0 && !op.traits.may_alias) separate(results[i], others);
  }
  return results;
}

[[noreturn]] void fail_untraceable() { fail<DataDependence>("a user's kernel needs data"); }

// A composite that uses a tensor of its own, say, cannot be planned, but may well run eagerly.
Stack trace_kernel(const Operator& op, const UserKernel& kernel, ArrayRef<IValue> arguments) {
  if (!kernel.is_traceable) fail_untraceable();
  Stack results;
  try {
    results = run_kernel(op, kernel, arguments);
  } catch (const Error&) {
    fail_untraceable();
  }
  for (const IValue& result : results) {
    for (const TensorBase& tensor : result.tensors()) {
      if (tensor.defined() && !tensor.is_meta()) fail_untraceable();
    }
  }
  return results;
}

Stack call_kernel(const Operator& op, const UserKernel& kernel, ArrayRef<IValue> arguments) try {
  const bool is_traced = Tracer::current() != nullptr;
  return is_traced ? trace_kernel(op, kernel, arguments) : run_kernel(op, kernel, arguments);
} catch (Error& error) {
  error.set_operator(op.short_name());
  throw;
}

// While it lives, this thread's calls of `op` reach the built-in kernel, so a user's can wrap that.
class Replacing {
 public:
  explicit Replacing(const Operator& op) : op_(op), outer_(std::exchange(innermost_, this)) {}
  Replacing(const Replacing&) = delete;
  Replacing& operator=(const Replacing&) = delete;
  ~Replacing() { innermost_ = outer_; }

  static bool includes(const Operator& op) {
    const Replacing* each = innermost_;
    while (each != nullptr && &each->op_ != &op) each = each->outer_;
    return each != nullptr;
  }

 private:
  static inline thread_local const Replacing* innermost_ = nullptr;
  const Operator& op_;
  const Replacing* outer_;
};

Stack intercept_built_in(const Operator& op, Stack& arguments) {
  const bool is_replaced = has_user_kernel(op) && !is_custom(op) && !Replacing::includes(op);
  const KernelPointer kernel = is_replaced ? find_kernel(op, device_of(arguments)) : nullptr;
  if (!kernel) return op.call_below(Layer::UserKernel, arguments);
  const Replacing replacing(op);
  return call_kernel(op, *kernel, arguments);
}

constinit std::atomic<int64_t> changes{0};

// The layer boxes every call in the process, so it is on only while it has work.
void count_kernel(KernelTable& table, const Operator& op, int change) {
  op.user_kernels += change;
  ++changes;
  if (is_custom(op)) return;
  table.built_in_count += change;
  set_layer_handler(Layer::UserKernel, intercept_built_in);
  if (table.built_in_count > 0) {
    process_layers |= bit_of(Layer::UserKernel);
  } else {
    process_layers &= static_cast<LayerBits>(~bit_of(Layer::UserKernel));
  }
}

}  // namespace

void add_user_kernel(const Operator& op, std::shared_ptr<const UserKernel> kernel) {
  KernelTable& table = kernel_table();
  const std::lock_guard lock(table.mutex);
  table.by_operator[&op].push_back(std::move(kernel));
  count_kernel(table, op, 1);
}

void remove_user_kernel(const Operator& op, const UserKernel& kernel) {
  KernelTable& table = kernel_table();
  const std::lock_guard lock(table.mutex);
  const auto is_it = [&](const KernelPointer& each) { return each.get() == &kernel; };
  count_kernel(table, op, -static_cast<int>(std::erase_if(table.by_operator[&op], is_it)));
}

std::shared_ptr<const UserKernel> autograd_kernel(const Operator& op) {
  KernelTable& table = kernel_table();
  const std::lock_guard lock(table.mutex);
  KernelPointer last;
  for (const KernelPointer& kernel : table.by_operator[&op]) {
    if (kernel->scope == Scope::Autograd) last = kernel;
  }
  return last;
}

bool may_call_operators(const Operator& op, ArrayRef<IValue> arguments) {
  const KernelPointer kernel = find_kernel(op, device_of(arguments));
  return kernel != nullptr && kernel->scope != Scope::OneDevice;
}

int64_t user_kernel_changes() { return changes.load(); }

Stack run_custom_operator(const Operator& op, const IValue* values) {
  const ArrayRef<IValue> arguments(values, op.schema().arguments.size());
  const DeviceType device = device_of(arguments);
  const KernelPointer kernel = find_kernel(op, device);
  check<NotImplementedError>(kernel != nullptr, "{} has no kernel for {}. Register one.",
                             op.full_name(), Device(device));
  return call_kernel(op, *kernel, arguments);
}

}  // namespace rush
