// The runtime's functions that allocate, copy and fill memory.

#include "cuda/simulator/machine/memory.h"

#include <cstring>
#include <vector>

#include "cuda/simulator/device_work.h"
#include "cuda/simulator/machine/machine.h"
#include "cuda/simulator/machine/streams.h"

using namespace rush::simulator;

namespace {

bool is_on_device(const void* data) { return place_of(data) < kPinned; }

cudaError_t allocate_in(int place, void** data, size_t bytes) {
  if (const cudaError_t status = check_unsafe_call(); status != cudaSuccess) return status;
  *data = bytes == 0 ? nullptr : allocate(place, bytes);
  return *data != nullptr || bytes == 0 ? cudaSuccess : cudaErrorMemoryAllocation;
}

// Freeing waits for the work that may use the memory, which captured work is not.
cudaError_t free_after_work(void* data, bool is_of_right_kind) {
  if (const cudaError_t status = check_unsafe_call(); status != cudaSuccess) return status;
  if (data == nullptr) return cudaSuccess;
  if (!is_of_right_kind) return cudaErrorInvalidValue;
  for (Stream* stream : all_streams()) {
    if (place_of(data) == kPinned || place_of(data) == stream->device) run_until(end_of(*stream));
  }
  return deallocate(data) ? cudaSuccess : cudaErrorInvalidValue;
}

struct Copy {
  void* to;
  size_t to_pitch;
  const void* from;
  size_t from_pitch;
  size_t width;
  size_t height;

  size_t span(size_t pitch) const { return (height - 1) * pitch + width; }

  // AddressSanitizer's memcpy checks the bounds, and that the two do not overlap.
  void run() const {
    for (size_t row = 0; row < height; ++row) {
      std::memcpy(static_cast<std::byte*>(to) + row * to_pitch,
                  static_cast<const std::byte*>(from) + row * from_pitch, width);
    }
  }
};

bool is_within_bounds(const void* data, size_t bytes) {
  return place_of(data) == kPageable ? data != nullptr : is_allocated(data, bytes);
}

cudaMemcpyKind kind_of(const Copy& copy) {
  if (is_on_device(copy.from)) {
    return is_on_device(copy.to) ? cudaMemcpyDeviceToDevice : cudaMemcpyDeviceToHost;
  }
  return is_on_device(copy.to) ? cudaMemcpyHostToDevice : cudaMemcpyHostToHost;
}

cudaError_t start_copy(Copy copy, cudaMemcpyKind kind, Stream& stream) {
  if (copy.width == 0 || copy.height == 0) return cudaSuccess;
  if (copy.width > copy.to_pitch || copy.width > copy.from_pitch) return cudaErrorInvalidPitchValue;
  if ((kind != cudaMemcpyDefault && kind != kind_of(copy)) ||
      !is_within_bounds(copy.to, copy.span(copy.to_pitch)) ||
      !is_within_bounds(copy.from, copy.span(copy.from_pitch))) {
    return cudaErrorInvalidValue;
  }
  // A graph keeps the addresses, even of pageable memory.
  if (stream.capture) return submit(stream, [copy] { copy.run(); });

  if (place_of(copy.to) == kPageable) {
    const cudaError_t status = submit(stream, [copy] { copy.run(); });
    return status == cudaSuccess ? synchronize(stream) : status;
  }
  if (place_of(copy.from) != kPageable) return submit(stream, [copy] { copy.run(); });
  const auto* first = static_cast<const std::byte*>(copy.from);
  return submit(stream, [copy, staged = std::vector(first, first + copy.span(copy.from_pitch))] {
    Copy from_staged = copy;
    from_staged.from = staged.data();
    from_staged.run();
  });
}

}  // namespace

cudaError_t cudaMalloc(void** data, size_t bytes) {
  return runtime_call([&] { return allocate_in(current_device(), data, bytes); });
}

cudaError_t cudaFree(void* data) {
  return runtime_call([&] { return free_after_work(data, is_on_device(data)); });
}

cudaError_t cudaHostAlloc(void** data, size_t bytes, unsigned /*flags*/) {
  return runtime_call([&] { return allocate_in(kPinned, data, bytes); });
}

cudaError_t cudaMallocHost(void** data, size_t bytes) {
  return cudaHostAlloc(data, bytes, cudaHostAllocDefault);
}

cudaError_t cudaFreeHost(void* data) {
  return runtime_call([&] { return free_after_work(data, place_of(data) == kPinned); });
}

cudaError_t cudaHostGetDevicePointer(void** on_device, void* on_host, unsigned /*flags*/) {
  return runtime_call([&] {
    if (place_of(on_host) != kPinned) return cudaErrorInvalidValue;
    *on_device = on_host;
    return cudaSuccess;
  });
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return runtime_call([&] {
    *total = memory_limit();
    *free = *total - std::min(*total, allocated_bytes(current_device()));
    return cudaSuccess;
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* result, const void* address) {
  return runtime_call([&] {
    *result = {.type = cudaMemoryTypeUnregistered, .device = cudaInvalidDeviceId};
    if (!is_allocated(address, 1)) return cudaSuccess;
    result->devicePointer = const_cast<void*>(address);
    result->type = is_on_device(address) ? cudaMemoryTypeDevice : cudaMemoryTypeHost;
    result->device = is_on_device(address) ? place_of(address) : 0;
    result->hostPointer = is_on_device(address) ? nullptr : result->devicePointer;
    return cudaSuccess;
  });
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                              size_t width, size_t height, cudaMemcpyKind kind,
                              cudaStream_t stream) {
  return runtime_call([&] {
    return start_copy({to, to_pitch, from, from_pitch, width, height}, kind, stream_of(stream));
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return cudaMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}

// It waits only if the host could otherwise tell.
cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  const cudaError_t status = cudaMemcpyAsync(to, from, bytes, kind, nullptr);
  const bool waits = place_of(to) == kPinned || place_of(from) == kPinned;
  return status == cudaSuccess && waits ? cudaStreamSynchronize(nullptr) : status;
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device,
                                size_t bytes, cudaStream_t stream) {
  return runtime_call([&] {
    if (!is_device(to_device) || !is_device(from_device)) return cudaErrorInvalidDevice;
    if (bytes > 0 && (place_of(to) != to_device || place_of(from) != from_device)) {
      return cudaErrorInvalidValue;
    }
    return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream);
  });
}

cudaError_t cudaMemsetAsync(void* data, int value, size_t bytes, cudaStream_t stream) {
  return runtime_call([&] {
    if (bytes == 0) return cudaSuccess;
    if (!is_device_memory(data, bytes)) return cudaErrorInvalidValue;
    return submit(stream_of(stream), [=] { std::memset(data, value, bytes); });
  });
}

cudaError_t cudaMemset(void* data, int value, size_t bytes) {
  return cudaMemsetAsync(data, value, bytes, nullptr);
}
