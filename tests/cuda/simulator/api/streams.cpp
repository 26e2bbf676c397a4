// The runtime's functions for streams and events.

#include "cuda/simulator/machine/streams.h"

#include <algorithm>

#include "cuda/simulator/machine/machine.h"

using namespace rush::simulator;

namespace {

using Clock = std::chrono::steady_clock;

// A lower number is more urgent.
constexpr int kLeastPriority = 0;
constexpr int kGreatestPriority = -5;

// The work is done only after the answer, so that a caller sees both answers and a poll ends.
cudaError_t query(Milestone point) {
  if (is_reached(point)) return cudaSuccess;
  run_until(point);
  return cudaErrorNotReady;
}

template <class Read>
cudaError_t read_stream(cudaStream_t handle, Read read) {
  return runtime_call([&] {
    read(stream_of(handle));
    return cudaSuccess;
  });
}

cudaError_t fail_for_captured(CUevent_st& event) {
  return invalidate(*event.capture, cudaErrorCapturedEvent);
}

// The stream joins the event's capture, if it is not part of it yet.
cudaError_t wait_for_captured(Stream& stream, const CUevent_st& event) {
  Capture& capture = *event.capture;
  if (capture.has_ended) return cudaErrorInvalidValue;
  if (is_default(stream)) return invalidate(capture, cudaErrorStreamCaptureImplicit);
  if (stream.capture && stream.capture != event.capture) {
    return invalidate(capture, cudaErrorStreamCaptureMerge);
  }
  stream.capture = event.capture;
  if (&stream == event.milestone.stream) return cudaSuccess;
  for (size_t node = 0; node < event.milestone.count; ++node) {
    Stream*& owner = capture.owners[node];
    if (owner == event.milestone.stream && owner != capture.origin) owner = &stream;
  }
  return cudaSuccess;
}

}  // namespace

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return runtime_call([&] {
    if (least != nullptr) *least = kLeastPriority;
    if (greatest != nullptr) *greatest = kGreatestPriority;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority) {
  return runtime_call([&] {
    *stream = make_stream(current_device(), flags);
    (*stream)->priority = std::clamp(priority, kGreatestPriority, kLeastPriority);
    return cudaSuccess;
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return cudaStreamCreateWithPriority(stream, flags, kLeastPriority);
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return cudaStreamCreateWithFlags(stream, cudaStreamDefault);
}

cudaError_t cudaStreamDestroy(cudaStream_t handle) {
  return runtime_call([&] {
    Stream& stream = stream_of(handle);
    if (is_default(stream)) return cudaErrorInvalidResourceHandle;
    stream.is_destroyed = true;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamGetPriority(cudaStream_t handle, int* priority) {
  return read_stream(handle, [&](const Stream& stream) { *priority = stream.priority; });
}

cudaError_t cudaStreamGetFlags(cudaStream_t handle, unsigned* flags) {
  return read_stream(handle, [&](const Stream& stream) {
    *flags = stream.is_blocking ? cudaStreamDefault : cudaStreamNonBlocking;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t handle) {
  return runtime_call([&] { return synchronize(stream_of(handle)); });
}

cudaError_t cudaStreamQuery(cudaStream_t handle) {
  return runtime_call([&] {
    Stream& stream = stream_of(handle);
    return stream.capture ? invalidate(*stream.capture) : query(end_of(stream));
  });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t handle, cudaHostFn_t function, void* argument) {
  return runtime_call([&] { return submit(stream_of(handle), [=] { function(argument); }); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return runtime_call([&] {
    const bool has_timing = (flags & cudaEventDisableTiming) == 0;
    *event = new CUevent_st{.device = current_device(), .has_timing = has_timing};
    return cudaSuccess;
  });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return cudaEventCreateWithFlags(event, cudaEventDefault);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return runtime_call([&] {
    if (event == nullptr) return cudaErrorInvalidResourceHandle;
    delete event;
    return cudaSuccess;
  });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t handle) {
  return runtime_call([&] {
    Stream& stream = stream_of(handle);
    if (event == nullptr || event->device != stream.device) return cudaErrorInvalidResourceHandle;
    event->capture = stream.capture;
    if (stream.capture) {
      event->milestone = {&stream, stream.capture->nodes.size()};
      return cudaSuccess;
    }
    event->time = std::make_shared<Clock::time_point>();
    const cudaError_t status = submit(stream, [time = event->time] { *time = Clock::now(); });
    event->milestone = end_of(stream);
    return status;
  });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return runtime_call([&] {
    if (event->capture) return fail_for_captured(*event);
    const cudaError_t status = check_unsafe_call();
    return status == cudaSuccess ? query(event->milestone) : status;
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return runtime_call([&] {
    if (event->capture) return fail_for_captured(*event);
    const cudaError_t status = check_unsafe_call();
    if (status == cudaSuccess) run_until(event->milestone);
    return status;
  });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return runtime_call([&] {
    for (CUevent_st* event : {start, end}) {
      if (event->capture) return fail_for_captured(*event);
      if (!event->has_timing || !event->time || event->device != start->device) {
        return cudaErrorInvalidResourceHandle;
      }
      if (!is_reached(event->milestone)) return cudaErrorNotReady;
    }
    *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
    return cudaSuccess;
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t handle, cudaEvent_t event, unsigned /*flags*/) {
  return runtime_call([&] {
    Stream& stream = stream_of(handle);
    if (event == nullptr) return cudaErrorInvalidResourceHandle;
    if (event->capture) return wait_for_captured(stream, *event);
    if (event->milestone.stream == nullptr) return cudaSuccess;
    if (stream.capture) return invalidate(*stream.capture, cudaErrorStreamCaptureIsolation);
    return submit(stream, [point = event->milestone] { run_until(point); });
  });
}
