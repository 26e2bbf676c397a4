#include "cuda/simulator/machine/streams.h"

#include <algorithm>
#include <utility>

#include "cuda/simulator/device_work.h"
#include "cuda/simulator/machine/machine.h"
#include "cuda/simulator/machine/memory.h"

namespace rush::simulator {
namespace {

// A real stream's queue fills up too, and the host then waits.
constexpr size_t kMostPending = 1024;

// The default streams come first, in the order of their devices.
std::vector<Stream*>& streams() {
  static std::vector<Stream*>* const list = [] {
    auto* defaults = new std::vector<Stream*>;
    for (int device = 0; device < kMostDevices; ++device) {
      defaults->push_back(new Stream{.device = device, .is_blocking = true});
    }
    return defaults;
  }();
  return *list;
}

void wait_for_pending(Stream& waiter, Stream& other) {
  if (&waiter == &other || other.pending.empty()) return;
  waiter.pending.emplace_back([point = end_of(other)] { run_until(point); });
}

// The default stream waits for all blocking streams of its device, and they for it.
cudaError_t take_turns(Stream& stream) {
  if (!is_default(stream)) {
    if (stream.is_blocking) wait_for_pending(stream, *streams()[stream.device]);
    return cudaSuccess;
  }
  for (Stream* other : streams()) {
    if (other->device != stream.device || !other->is_blocking) continue;
    if (other->capture) return invalidate(*other->capture, cudaErrorStreamCaptureImplicit);
    wait_for_pending(stream, *other);
  }
  return cudaSuccess;
}

cudaError_t record(Stream& stream, Work work) {
  Capture& capture = *stream.capture;
  if (capture.is_invalid) return cudaErrorStreamCaptureInvalidated;
  capture.nodes.push_back(std::move(work));
  capture.owners.push_back(&stream);
  return cudaSuccess;
}

}  // namespace

Stream* make_stream(int device, unsigned flags) {
  const bool is_blocking = (flags & cudaStreamNonBlocking) == 0;
  return streams().emplace_back(new Stream{.device = device, .is_blocking = is_blocking});
}

const std::vector<Stream*>& all_streams() { return streams(); }

Stream& stream_of(cudaStream_t handle) {
  if (handle == nullptr || handle == cudaStreamLegacy) return *streams()[current_device()];
  if (handle == cudaStreamPerThread) {
    thread_local Stream* own[kMostDevices];
    Stream*& stream = own[current_device()];
    if (stream == nullptr) stream = make_stream(current_device(), cudaStreamDefault);
    return *stream;
  }
  if (handle->is_destroyed) fail("a stream was used after it was destroyed");
  return *handle;
}

bool is_default(const Stream& stream) { return &stream == streams()[stream.device]; }

cudaError_t submit(Stream& stream, Work work) {
  if (stream.capture) return record(stream, std::move(work));
  if (const cudaError_t status = take_turns(stream); status != cudaSuccess) return status;
  stream.pending.push_back(std::move(work));
  if (stream.pending.size() > kMostPending) run_until(end_of(stream));
  return cudaSuccess;
}

void run_until(Milestone point) {
  if (is_reached(point)) return;
  const OpenDeviceMemory open;
  Stream& stream = *point.stream;
  const int callers_device = std::exchange(current_device(), stream.device);
  while (!is_reached(point)) {
    stream.pending.front()();
    stream.pending.pop_front();
    ++stream.done;
  }
  current_device() = callers_device;
}

cudaError_t synchronize(Stream& stream) {
  if (stream.capture) return invalidate(*stream.capture);
  if (const cudaError_t status = take_turns(stream); status != cudaSuccess) return status;
  run_until(end_of(stream));
  return cudaSuccess;
}

cudaError_t synchronize_device(int device) {
  for (Stream* stream : streams()) {
    if (stream->device == device && stream->capture) return invalidate(*stream->capture);
  }
  for (Stream* stream : streams()) {
    if (stream->device == device) run_until(end_of(*stream));
  }
  return cudaSuccess;
}

cudaError_t invalidate(Capture& capture, cudaError_t status) {
  capture.is_invalid = true;
  return status;
}

cudaStreamCaptureMode& thread_capture_mode() {
  thread_local cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  return mode;
}

cudaError_t check_unsafe_call() {
  if (thread_capture_mode() == cudaStreamCaptureModeRelaxed) return cudaSuccess;
  for (Stream* stream : streams()) {
    Capture* capture = stream->capture.get();
    if (capture == nullptr || capture->mode == cudaStreamCaptureModeRelaxed) continue;
    const bool both_are_global = capture->mode == cudaStreamCaptureModeGlobal &&
                                 thread_capture_mode() == cudaStreamCaptureModeGlobal;
    if (both_are_global || capture->thread == std::this_thread::get_id()) {
      return invalidate(*capture);
    }
  }
  return cudaSuccess;
}

cudaError_t enqueue(cudaStream_t handle, std::function<void()> work) {
  return runtime_call([&] {
    Stream& stream = stream_of(handle);
    if (stream.device != current_device()) return cudaErrorInvalidResourceHandle;
    return submit(stream, std::move(work));
  });
}

bool is_capturing(cudaStream_t stream) {
  const MachineLock lock;
  return stream_of(stream).capture != nullptr;
}

}  // namespace rush::simulator
