#pragma once

// Streams do nothing until something waits for them, and then only what that wait needs. That is
// the least that a GPU may do, so a missing dependency gives a wrong result every time.

#include <cuda_runtime_api.h>

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "cuda/simulator/controls.h"

namespace rush::simulator {

using Work = std::function<void()>;
using Stream = CUstream_st;

/// The moment at which `stream` has done `count` pieces of work.
struct Milestone {
  Stream* stream = nullptr;
  uint64_t count = 0;
};

struct Capture {
  Stream* origin;
  cudaStreamCaptureMode mode;
  std::thread::id thread;
  /// In the order of the calls, which respects every dependency.
  std::vector<Work> nodes;
  /// Each node's stream, or the last that waited for it. In the end that must be `origin`.
  std::vector<Stream*> owners;
  bool is_invalid = false;
  bool has_ended = false;
};

}  // namespace rush::simulator

struct CUstream_st {
  int device;
  /// Whether it takes turns with the device's default stream.
  bool is_blocking;
  int priority = 0;
  int multiprocessors = rush::simulator::kMultiprocessors;
  bool is_destroyed = false;
  std::deque<rush::simulator::Work> pending;
  uint64_t done = 0;
  std::shared_ptr<rush::simulator::Capture> capture;
};

struct CUevent_st {
  int device;
  bool has_timing;
  rush::simulator::Milestone milestone;
  std::shared_ptr<std::chrono::steady_clock::time_point> time;
  /// Set if it was last recorded during this capture. `milestone` then counts the nodes.
  std::shared_ptr<rush::simulator::Capture> capture;
};

namespace rush::simulator {

/// Streams are never freed, so a stale handle is caught and pending work outlives its handle.
Stream* make_stream(int device, unsigned flags);
const std::vector<Stream*>& all_streams();
/// A null handle is the current device's default stream.
Stream& stream_of(cudaStream_t handle);
bool is_default(const Stream& stream);

/// Enqueues the work, or records it if the stream is being captured.
cudaError_t submit(Stream& stream, Work work);

inline Milestone end_of(Stream& stream) { return {&stream, stream.done + stream.pending.size()}; }
inline bool is_reached(Milestone point) {
  return point.stream == nullptr || point.stream->done >= point.count;
}
void run_until(Milestone point);

cudaError_t synchronize(Stream& stream);
cudaError_t synchronize_device(int device);

/// Spoils the capture, as each call does that is not allowed during one.
cudaError_t invalidate(Capture& capture, cudaError_t status = cudaErrorStreamCaptureUnsupported);

/// The calling host thread's, as `cudaThreadExchangeStreamCaptureMode` sets it.
cudaStreamCaptureMode& thread_capture_mode();
/// For a call such as `cudaMalloc`, which any capture that is not relaxed prohibits.
cudaError_t check_unsafe_call();

}  // namespace rush::simulator
