#include "backends/vulkan/kernels/support.h"

#include <algorithm>
#include <map>

#include "backends/vulkan/runtime/gpu.h"
#include "core/check.h"
#include "dispatch/host_fallback.h"
#include "kernels/_combination_positions.h"
#include "kernels/_extend.h"
#include "kernels/_fft_c2c.h"
#include "kernels/_fft_c2r.h"
#include "kernels/_fft_r2c.h"
#include "kernels/_index.h"
#include "kernels/_index_put.h"
#include "kernels/_scatter.h"
#include "kernels/all.h"
#include "kernels/any.h"
#include "kernels/cat.h"
#include "kernels/constant_pad_nd.h"
#include "kernels/copy.h"
#include "kernels/cumsum.h"
#include "kernels/empty.h"
#include "kernels/empty_strided.h"
#include "kernels/fill.h"
#include "kernels/flip.h"
#include "kernels/gather.h"
#include "kernels/hash_tensor.h"
#include "kernels/masked_scatter.h"
#include "kernels/mean.h"
#include "kernels/nonzero_static.h"
#include "kernels/sum.h"
#include "kernels/tril.h"
#include "kernels/triu.h"

namespace rush::vulkan_backend {
namespace {

using Function = AnyKernelSlot::Function;

std::map<const AnyKernelSlot*, Function>& kernels_for_complex() {
  static auto& kernels = *new std::map<const AnyKernelSlot*, Function>;
  return kernels;
}

bool is_any_of(const Operator& op, std::initializer_list<const AnyKernelSlot*> slots) {
  return std::ranges::count(slots, op.kernels) != 0;
}

bool has_only(bool (*is_allowed)(ScalarType), ArrayRef<IValue> arguments,
              ArrayRef<TensorBase> outputs) {
  const auto are_allowed = [&](ArrayRef<TensorBase> tensors) {
    return std::ranges::all_of(tensors, [&](const TensorBase& tensor) {
      return !tensor.defined() || is_allowed(tensor.dtype());
    });
  };
  return are_allowed(outputs) && std::ranges::all_of(arguments, are_allowed, &IValue::tensors);
}

bool has_arithmetic(ScalarType dtype) { return is_castable(dtype) && dtype != kComplexHalf; }

// Wide unsigned integers, float8 and complex32 are only stored and copied.
bool only_stores(const Operator& op) {
  return is_any_of(
      op, {&kernels::empty_memory_format, &kernels::empty_strided, &kernels::fill__Scalar,
           &kernels::fill__Tensor, &kernels::cat, &kernels::flip, &kernels::constant_pad_nd});
}

// Whether its own kernel will do: most of these treat each part of a complex number alone.
bool takes_complex(const Operator& op, const Stack& arguments) {
  if (is_any_of(op, {&kernels::_scatter_, &kernels::_index_put_})) {
    return arguments.back().to_string() != "prod";
  }
  return only_stores(op) ||
         is_any_of(op,
                   {&kernels::gather, &kernels::_index, &kernels::masked_scatter,
                    &kernels::nonzero_static, &kernels::_combination_positions, &kernels::_extend,
                    &kernels::tril, &kernels::triu, &kernels::any_dims, &kernels::all_dims,
                    &kernels::sum_dim_IntList, &kernels::mean_dim, &kernels::cumsum,
                    &kernels::_fft_c2c, &kernels::_fft_r2c, &kernels::_fft_c2r});
}

bool has_one_dtype(const Stack& arguments, ArrayRef<TensorBase> outputs) {
  return outputs.empty() || std::ranges::all_of(arguments, [&](const IValue& argument) {
           return std::ranges::all_of(argument.tensors(), [&](const TensorBase& tensor) {
             return tensor.dtype() == outputs[0].dtype();
           });
         });
}

bool can_copy(const Stack& arguments) {
  return has_only(is_castable, arguments, {}) || has_one_dtype(arguments, arguments[0].tensors());
}

Function choose_kernel(const Operator& op, const Stack& arguments, ArrayRef<TensorBase> outputs) {
  for (const TensorBase& output : outputs) {
    if (output.defined()) check_dtype_exists(output.dtype());
  }
  // A hash is a uint64, but only its bits count.
  if (op.kernels == &kernels::hash_tensor) outputs = {};
  const Function own = op.kernels->find(kVulkan);
  if (has_ordinary_dtypes(arguments, outputs)) return own;
  if (op.kernels == &kernels::copy_) return can_copy(arguments) ? own : nullptr;
  if (!has_only(has_arithmetic, arguments, outputs)) {
    return only_stores(op) && has_one_dtype(arguments, outputs) ? own : nullptr;
  }
  if (takes_complex(op, arguments)) return own;
  const auto found = kernels_for_complex().find(op.kernels);
  return found != kernels_for_complex().end() ? found->second : nullptr;
}

}  // namespace

bool has_ordinary_dtypes(ArrayRef<IValue> arguments, ArrayRef<TensorBase> outputs) {
  return has_only(is_ordinary, arguments, outputs);
}

void set_erased_for_complex(const AnyKernelSlot& slot, Function kernel) {
  kernels_for_complex()[&slot] = kernel;
}

void check_dtype_exists(ScalarType dtype) {
  if (toRealValueType(dtype) != kDouble) return;
  const Adapter& adapter = Gpu::adapters()[Gpu::current_index()];
  check<NotImplementedError>(adapter.has_float64,
                             "the Vulkan device \"{}\" has no float64. Convert the tensor with "
                             "to(kFloat) before it goes there, or export the model in float32.",
                             adapter.properties.deviceName);
}

void register_support_kernels() { kernel_choice(kVulkan) = choose_kernel; }

}  // namespace rush::vulkan_backend
