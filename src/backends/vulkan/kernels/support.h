#pragma once

// Which calls the kernels take.

#include "core/dtype_set.h"
#include "dispatch/ivalue.h"
#include "dispatch/kernel_slot.h"

namespace rush::vulkan_backend {

bool has_ordinary_dtypes(ArrayRef<IValue> arguments, ArrayRef<TensorBase> outputs);

inline bool is_castable(ScalarType dtype) { return is_ordinary(dtype) || isComplexType(dtype); }

void set_erased_for_complex(const AnyKernelSlot& slot, AnyKernelSlot::Function kernel);

/// For the calls that have complex64 or complex128 tensors, in place of the slot's own kernel.
template <class Kernel, class Condition>
void set_for_complex(const KernelSlot<Kernel, Condition>& slot,
                     std::type_identity_t<Kernel>* kernel) {
  set_erased_for_complex(slot, reinterpret_cast<AnyKernelSlot::Function>(kernel));
}

/// Throws if the current device cannot compute with such a tensor.
void check_dtype_exists(ScalarType dtype);

}  // namespace rush::vulkan_backend
