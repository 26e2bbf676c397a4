#pragma once

// A wait for a whole device, which freeing memory implies, breaks any thread's capture. So the two
// take turns.

#include "core/caching_allocator.h"

namespace rush::cuda_backend {

/// While it lives, no other thread is in a section of the other kind.
class DeviceTurn {
 public:
  enum Kind { Capturing, WaitingForDevice };

  explicit DeviceTurn(Kind kind);
  DeviceTurn(const DeviceTurn&) = delete;
  DeviceTurn& operator=(const DeviceTurn&) = delete;
  ~DeviceTurn();

 private:
  Kind kind_;
  bool is_outermost_;
};

/// Hold one from before `cudaStreamBeginCapture` until after `cudaStreamEndCapture`. What this
/// thread allocates meanwhile belongs to `pool`.
class CaptureScope {
 public:
  explicit CaptureScope(const CapturePool& pool) : memory_(pool) {}

 private:
  // In this order, the allocator never waits for its turn while a capture waits for its lock.
  CapturePool::Scope memory_;
  DeviceTurn turn_{DeviceTurn::Capturing};
};

}  // namespace rush::cuda_backend
