#pragma once

// Between the public names for a GPU and those of the accelerator interface.

#include <rushlight/cuda.h>

#include "core/accelerator.h"
#include "core/check.h"
#include "core/current_device.h"

namespace rush::cuda {

inline Accelerator& accelerator() { return load_accelerator(kCUDA); }

/// Throws unless it is a device's index, or -1 for the current one.
inline DeviceIndex checked_index(int64_t device) {
  check<ValueError>(device >= -1 && device <= INT8_MAX, "there is no device cuda:{}", device);
  return resolve_device({kCUDA, static_cast<DeviceIndex>(device)}).index();
}

inline DeviceStream internal(const CUDAStream& stream) {
  return {stream.device_index(), stream.stream()};
}

inline CUDAStream external(DeviceStream stream) {
  return getStreamFromExternal(static_cast<CUstream_st*>(stream.handle), stream.device);
}

}  // namespace rush::cuda
