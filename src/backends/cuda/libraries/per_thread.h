#pragma once

#include <mutex>
#include <vector>

#include "backends/cuda/runtime/stream.h"

namespace rush::cuda_backend {

/// This thread's `State` for the current device: a library's handle and plans, which threads must
/// not share. When a thread ends, its states pass to later threads. None is ever destroyed, since a
/// CUDA graph may depend on it, and at exit the driver may be gone already.
template <class State>
State& state_of_thread() {
  struct Pool {
    std::mutex mutex;
    std::vector<State*> idle[kMostDevices];
  };
  static Pool& pool = *new Pool;

  struct Lease {
    ~Lease() {
      const std::lock_guard lock(pool.mutex);
      for (int device = 0; device < kMostDevices; ++device) {
        if (states[device] != nullptr) pool.idle[device].push_back(states[device]);
        states[device] = nullptr;
      }
    }
    State* states[kMostDevices] = {};
  };
  thread_local Lease lease;

  const int device = current_device();
  State*& state = lease.states[device];
  if (state != nullptr) return *state;
  if (const std::lock_guard lock(pool.mutex); !pool.idle[device].empty()) {
    state = pool.idle[device].back();
    pool.idle[device].pop_back();
    return *state;
  }
  state = new State;
  return *state;
}

}  // namespace rush::cuda_backend
