#include "backends/vulkan/kernels/support.h"

#include <algorithm>

#include "backends/vulkan/runtime/gpu.h"
#include "core/check.h"
#include "core/dtype_set.h"
#include "dispatch/host_fallback.h"
#include "kernels/_resample.h"
#include "kernels/avg_pool2d.h"
#include "kernels/avg_pool3d.h"
#include "kernels/cat.h"
#include "kernels/constant_pad_nd.h"
#include "kernels/empty.h"
#include "kernels/empty_strided.h"
#include "kernels/fill.h"
#include "kernels/flip.h"
#include "kernels/torchvision_nms.h"
#include "ops/resampling/filter.h"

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

// Their results are defined by the rounding of integers.
bool averages_integers(const Operator& op, const Stack& arguments) {
  const bool blends = op.kernels == &kernels::_resample &&
                      ResamplingFilter(arguments[1].to_int()) > ResamplingFilter::NearestExact;
  const bool pools = op.kernels == &kernels::avg_pool2d || op.kernels == &kernels::avg_pool3d;
  return (blends || pools) && !arguments[0].to_tensor().is_floating_point();
}

bool takes(const Operator& op, const Stack& arguments, ArrayRef<TensorBase> outputs) {
  for (const TensorBase& output : outputs) {
    if (output.defined()) check_dtype_exists(output.dtype());
  }
  if (has_ordinary_dtypes(arguments, outputs)) return !averages_integers(op, arguments);
  return only_stores(op) && has_one_dtype(arguments, outputs);
}

// The CPU takes over other operators by itself, but not one whose kernel makes its own result.
TensorBase nms_on_host(const TensorBase& boxes, const TensorBase& scores, double iou_threshold) {
  begin_host_work(kVulkan, "this operator");
  const auto nms = kernels::torchvision_nms.get(kCPU);
  return device_twin_of(nms(host_twin_of(boxes), host_twin_of(scores), iou_threshold),
                        boxes.device());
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

void register_support_kernels() {
  kernel_condition(kVulkan) = takes;
  kernels::torchvision_nms.set(kVulkan, nms_on_host);
}

}  // namespace rush::vulkan_backend
