#pragma once

#include <atomic>
#include <optional>
#include <string_view>

#include <rushlight/generator.h>
#include <rushlight/tensor_base.h>

#include "core/backend.h"

namespace rush {

/// An operator's kernels, one per kind of device, with their type erased.
class AnyKernelSlot {
 public:
  using Function = void (*)();

  /// Loads the device's back end if needed. Null if that has no kernel.
  Function find(DeviceType device) const {
    const Function kernel = kernels_[index(device)].load(std::memory_order_acquire);
    return kernel != nullptr ? kernel : find_after_loading(device);
  }
  /// Throws if there is none.
  Function require(DeviceType device) const {
    const Function kernel = find(device);
    if (kernel == nullptr) fail_missing(device);
    return kernel;
  }

 protected:
  static size_t index(DeviceType device) { return static_cast<size_t>(device); }

  std::atomic<Function> kernels_[kDeviceTypeCount] = {};
  std::atomic<Function> conditions_[kDeviceTypeCount] = {};

 private:
  Function find_after_loading(DeviceType device) const;
  [[noreturn]] static void fail_missing(DeviceType device);
};

/// The generator declares one of these per operator, in `kernels/<name>.h`. `Condition` takes the
/// operator's arguments, and says whether a fused kernel wants them.
template <class Kernel, class Condition = bool()>
class KernelSlot : public AnyKernelSlot {
 public:
  void set(DeviceType device, Kernel* kernel, Condition* accepts = nullptr) {
    conditions_[index(device)] = reinterpret_cast<Function>(accepts);
    kernels_[index(device)] = reinterpret_cast<Function>(kernel);
  }

  Kernel* get(DeviceType device) const { return reinterpret_cast<Kernel*>(require(device)); }

  template <class... Args>
  bool accepts(DeviceType device, const Args&... args) const {
    if (find(device) == nullptr) return false;
    auto* condition = reinterpret_cast<Condition*>(conditions_[index(device)].load());
    return condition == nullptr || condition(args...);
  }
};

}  // namespace rush
