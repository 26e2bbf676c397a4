#include "dispatch/host_fallback.h"

#include <algorithm>

#include "core/accelerator.h"
#include "core/check.h"
#include "core/current_device.h"
#include "core/dtype_set.h"
#include "core/make_tensor.h"

namespace rush {
namespace {

constinit std::atomic<bool> is_allowed_for_all = false;
constinit thread_local bool is_allowed_here = false;
constinit thread_local uint64_t work_count = 0;

// All bytes from the first element to the last.
TensorBase spanned_bytes(const TensorBase& tensor) {
  const int64_t size = tensor.element_size();
  const int64_t span = span_of(tensor.sizes(), tensor.strides());
  return make_view(tensor, {{span * size}, {1}, tensor.storage_offset() * size, kByte});
}

void require_permission(DeviceType device, const std::string& lacking) {
  check<NotImplementedError>(
      is_host_fallback_allowed(),
      "the device {} has no kernel for {}. Move the tensors to the CPU, or let such steps run "
      "there: with the load option allow_cpu_fallback, the flag --allow-cpu-fallback, or "
      "vulkan::allow_cpu_fallback(true).",
      Device(device), lacking);
}

std::string describe_lack(const Operator& op, DeviceType device, const Stack& arguments) {
  if (op.kernels->find(device) == nullptr) return "this operator";
  ScalarType blamed = ScalarType::Undefined;
  for (const IValue& argument : arguments) {
    for (const TensorBase& tensor : argument.tensors()) {
      if (!tensor.defined()) continue;
      if (blamed == ScalarType::Undefined || !is_ordinary(tensor.dtype())) blamed = tensor.dtype();
    }
  }
  return blamed == ScalarType::Undefined ? "these arguments"
                                         : format_message("this call on {}", blamed);
}

}  // namespace

AnyKernelSlot::Function kernel_or_fallback(const Operator& op, DeviceType device,
                                           const Stack& arguments, ArrayRef<TensorBase> outputs) {
  // This loads the back end, which sets its choice.
  const bool has_kernel = op.kernels->find(device) != nullptr;
  const KernelChoice choose = kernel_choice(device);
  if (choose == nullptr) return op.kernels->require(device);
  if (const auto chosen = has_kernel ? choose(op, arguments, outputs) : nullptr) return chosen;
  require_permission(device, describe_lack(op, device, arguments));
  return nullptr;
}

void run_on_host(const Operator& op, Device device, Stack arguments, ArrayRef<TensorBase> outputs) {
  begin_host_work(device.type(), describe_lack(op, device.type(), arguments));
  std::vector<std::pair<TensorBase, TensorBase>> written;
  const auto twins_of = [&](ArrayRef<TensorBase> tensors, bool are_written) {
    std::vector<TensorBase> twins;
    for (const TensorBase& tensor : tensors) {
      twins.push_back(host_twin_of(tensor));
      if (are_written && tensor.defined()) written.emplace_back(twins.back(), tensor);
    }
    return twins;
  };
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].tensors().empty()) continue;
    const auto twins = twins_of(arguments[i].tensors(), op.schema().arguments[i].is_written);
    arguments[i] = arguments[i].is_tensor() ? IValue(twins[0]) : ArrayRef<TensorBase>(twins);
  }
  op.run_kernel(op.kernels->require(kCPU), arguments.data(), twins_of(outputs, true).data());
  for (const auto& [twin, tensor] : written) copy_back(twin, tensor);
}

void begin_host_work(DeviceType device, const std::string& lacking) {
  require_permission(device, lacking);
  ++work_count;
}

uint64_t host_work_count() { return work_count; }

TensorBase host_twin_of(const TensorBase& tensor) {
  if (!tensor.defined() || tensor.is_cpu()) return tensor;
  TensorBase twin = allocate_tensor({tensor.sizes(), tensor.strides(), tensor.dtype()}, kCPU);
  if (tensor.numel() == 0) return twin;
  const DeviceScope scope(tensor.device());
  load_accelerator(tensor.device().type())
      .copy_to_host(twin.data_ptr(), tensor.data_ptr(), spanned_bytes(twin).nbytes());
  return twin;
}

void copy_back(const TensorBase& twin, const TensorBase& tensor) {
  if (tensor.numel() == 0) return;
  static const Operator& copy = get_operator("aten::copy_");
  const DeviceScope scope(tensor.device());
  const IValue arguments[] = {spanned_bytes(tensor), spanned_bytes(twin), /*non_blocking=*/false};
  copy.run_kernel(copy.kernels->require(tensor.device().type()), arguments, nullptr);
}

TensorBase device_twin_of(const TensorBase& tensor, Device device) {
  TensorBase twin = allocate_tensor({tensor.sizes(), tensor.strides(), tensor.dtype()}, device);
  copy_back(tensor, twin);
  return twin;
}

void allow_host_fallback(bool is_allowed) { is_allowed_for_all = is_allowed; }

bool is_host_fallback_allowed() { return is_allowed_here || is_allowed_for_all; }

HostFallbackScope::HostFallbackScope(bool allows)
    : was_allowed_(std::exchange(is_allowed_here, is_allowed_here || allows)) {}

HostFallbackScope::~HostFallbackScope() { is_allowed_here = was_allowed_; }

}  // namespace rush
