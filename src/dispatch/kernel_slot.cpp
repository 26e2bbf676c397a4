#include "dispatch/kernel_slot.h"

#include "core/check.h"

namespace rush {

AnyKernelSlot::Function AnyKernelSlot::find_after_loading(DeviceType device) const {
  if (device != kMeta) load_backend(device);
  return kernels_[index(device)].load(std::memory_order_acquire);
}

void AnyKernelSlot::fail_missing(DeviceType device) {
  check<NotImplementedError>(device != kMeta,
                             "the result depends on data, and meta tensors have none");
  fail<NotImplementedError>("there is no kernel for the device {}", Device(device));
}

}  // namespace rush
