#include "backends/vulkan/kernels/support.h"

#include <algorithm>

#include "backends/vulkan/runtime/gpu.h"
#include "core/check.h"
#include "core/dtype_set.h"
#include "dispatch/host_fallback.h"
#include "kernels/cat.h"
#include "kernels/constant_pad_nd.h"
#include "kernels/empty.h"
#include "kernels/empty_strided.h"
#include "kernels/fill.h"
#include "kernels/flip.h"
#include "kernels/hash_tensor.h"

namespace rush::vulkan_backend {
namespace {

// Wide unsigned integers, float8 and complex numbers are only stored and copied.
bool only_stores(const Operator& op) {
  const AnyKernelSlot* const slots[] = {
      &kernels::empty_memory_format, &kernels::empty_strided, &kernels::fill__Scalar,
      &kernels::fill__Tensor,        &kernels::cat,           &kernels::flip,
      &kernels::constant_pad_nd};
  return std::ranges::count(slots, op.kernels) != 0;
}

bool has_one_dtype(const Stack& arguments, ArrayRef<TensorBase> outputs) {
  return outputs.empty() || std::ranges::all_of(arguments, [&](const IValue& argument) {
           return std::ranges::all_of(argument.tensors(), [&](const TensorBase& tensor) {
             return tensor.dtype() == outputs[0].dtype();
           });
         });
}

bool takes(const Operator& op, const Stack& arguments, ArrayRef<TensorBase> outputs) {
  for (const TensorBase& output : outputs) {
    if (output.defined()) check_dtype_exists(output.dtype());
  }
  // A hash is a uint64, but only its bits count.
  if (op.kernels == &kernels::hash_tensor) outputs = {};
  if (has_ordinary_dtypes(arguments, outputs)) return true;
  return only_stores(op) && has_one_dtype(arguments, outputs);
}

}  // namespace

bool has_ordinary_dtypes(ArrayRef<IValue> arguments, ArrayRef<TensorBase> outputs) {
  const auto are_ordinary = [](ArrayRef<TensorBase> tensors) {
    return std::ranges::all_of(tensors, [](const TensorBase& tensor) {
      return !tensor.defined() || is_ordinary(tensor.dtype());
    });
  };
  return are_ordinary(outputs) && std::ranges::all_of(arguments, are_ordinary, &IValue::tensors);
}

void check_dtype_exists(ScalarType dtype) {
  if (toRealValueType(dtype) != kDouble) return;
  const Adapter& adapter = Gpu::adapters()[Gpu::current_index()];
  check<NotImplementedError>(adapter.has_float64,
                             "the Vulkan device \"{}\" has no float64. Convert the tensor with "
                             "to(kFloat) before it goes there, or export the model in float32.",
                             adapter.properties.deviceName);
}

void register_support_kernels() { kernel_condition(kVulkan) = takes; }

}  // namespace rush::vulkan_backend
