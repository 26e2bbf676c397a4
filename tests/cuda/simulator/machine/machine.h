#pragma once

// What all calls of the simulated runtime share.

#include <cuda_runtime_api.h>

namespace rush::simulator {

/// One host thread at a time is inside the simulator. It may take the lock again.
class MachineLock {
 public:
  MachineLock();
  MachineLock(const MachineLock&) = delete;
  MachineLock& operator=(const MachineLock&) = delete;
  ~MachineLock();
};

int driver_version();
int device_count();
inline bool is_device(int index) { return index >= 0 && index < device_count(); }

/// Those of the calling host thread.
int& current_device();
cudaError_t& last_error();

/// What every call answers on a machine that lacks a driver or a device.
cudaError_t start_up_status();

/// Runs the body of one of the runtime's functions.
template <class Body>
cudaError_t runtime_call(Body body) {
  const MachineLock lock;
  cudaError_t status = start_up_status();
  if (status == cudaSuccess) status = body();
  if (status != cudaSuccess && status != cudaErrorNotReady) last_error() = status;
  return status;
}

}  // namespace rush::simulator
