// The runtime's functions for devices and errors.

#include <cstring>
#include <utility>

#include "cuda/simulator/device_work.h"
#include "cuda/simulator/machine/machine.h"
#include "cuda/simulator/machine/memory.h"
#include "cuda/simulator/machine/streams.h"

using namespace rush::simulator;

namespace {

struct ErrorText {
  cudaError_t status;
  const char* name;
  const char* meaning;
};

#define RUSH_ERROR(status, meaning) {status, #status, meaning}
constexpr ErrorText kErrorTexts[] = {
    RUSH_ERROR(cudaSuccess, "no error"),
    RUSH_ERROR(cudaErrorInvalidValue, "invalid argument"),
    RUSH_ERROR(cudaErrorMemoryAllocation, "out of memory"),
    RUSH_ERROR(cudaErrorInvalidConfiguration, "invalid configuration argument"),
    RUSH_ERROR(cudaErrorInvalidPitchValue, "invalid pitch argument"),
    RUSH_ERROR(cudaErrorInsufficientDriver, "the driver is too old for the runtime"),
    RUSH_ERROR(cudaErrorNoDevice, "no device was found"),
    RUSH_ERROR(cudaErrorInvalidDevice, "invalid device ordinal"),
    RUSH_ERROR(cudaErrorInvalidResourceHandle, "invalid resource handle"),
    RUSH_ERROR(cudaErrorIllegalState, "the operation is not allowed in this state"),
    RUSH_ERROR(cudaErrorNotReady, "device not ready"),
    RUSH_ERROR(cudaErrorPeerAccessAlreadyEnabled, "peer access is already enabled"),
    RUSH_ERROR(cudaErrorStreamCaptureUnsupported, "not permitted while a stream is capturing"),
    RUSH_ERROR(cudaErrorStreamCaptureInvalidated, "an earlier error spoiled the capture"),
    RUSH_ERROR(cudaErrorStreamCaptureMerge, "two captures would be merged"),
    RUSH_ERROR(cudaErrorStreamCaptureUnmatched, "the capture did not begin on this stream"),
    RUSH_ERROR(cudaErrorStreamCaptureUnjoined, "the capture has work that was not joined"),
    RUSH_ERROR(cudaErrorStreamCaptureIsolation, "a dependency would cross the capture's edge"),
    RUSH_ERROR(cudaErrorStreamCaptureImplicit, "the default stream would wait for a capture"),
    RUSH_ERROR(cudaErrorStreamCaptureWrongThread, "another thread began the capture"),
    RUSH_ERROR(cudaErrorCapturedEvent, "the event was recorded during a capture"),
};

ErrorText text_of(cudaError_t status) {
  for (const ErrorText& text : kErrorTexts) {
    if (text.status == status) return text;
  }
  return {status, "cudaErrorUnknown", "unknown error"};
}

cudaDeviceProp properties() {
  cudaDeviceProp device{};
  std::strcpy(device.name, "Simulated GPU");
  device.major = 8;
  device.totalGlobalMem = memory_limit();
  device.multiProcessorCount = kMultiprocessors;
  device.warpSize = warpSize;
  device.maxThreadsPerBlock = kMostBlockThreads;
  device.maxThreadsPerMultiProcessor = kThreadsPerMultiprocessor;
  device.sharedMemPerBlock = kDefaultSharedBytes;
  device.sharedMemPerBlockOptin = kMostSharedBytes;
  device.sharedMemPerMultiprocessor = kMostSharedBytes + 1024;
  device.l2CacheSize = 40 << 20;
  device.unifiedAddressing = 1;
  device.canMapHostMemory = 1;
  return device;
}

int attribute_of(cudaDeviceAttr attribute) {
  const cudaDeviceProp device = properties();
  switch (attribute) {
    case cudaDevAttrComputeCapabilityMajor:
      return device.major;
    case cudaDevAttrComputeCapabilityMinor:
      return device.minor;
    case cudaDevAttrMultiProcessorCount:
      return device.multiProcessorCount;
    case cudaDevAttrWarpSize:
      return device.warpSize;
    case cudaDevAttrMaxThreadsPerBlock:
      return device.maxThreadsPerBlock;
    case cudaDevAttrMaxThreadsPerMultiProcessor:
      return device.maxThreadsPerMultiProcessor;
    case cudaDevAttrMaxSharedMemoryPerBlock:
      return static_cast<int>(device.sharedMemPerBlock);
    case cudaDevAttrMaxSharedMemoryPerBlockOptin:
      return static_cast<int>(device.sharedMemPerBlockOptin);
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor:
      return static_cast<int>(device.sharedMemPerMultiprocessor);
    case cudaDevAttrL2CacheSize:
      return device.l2CacheSize;
    case cudaDevAttrUnifiedAddressing:
      return device.unifiedAddressing;
    case cudaDevAttrCanMapHostMemory:
      return device.canMapHostMemory;
    default:
      fail("device attribute " + std::to_string(attribute) + " is not simulated");
  }
}

template <class T>
cudaError_t answer_for(int device, T* result, const T& value) {
  return runtime_call([&] {
    if (!is_device(device)) return cudaErrorInvalidDevice;
    *result = value;
    return cudaSuccess;
  });
}

}  // namespace

const char* cudaGetErrorName(cudaError_t status) { return text_of(status).name; }
const char* cudaGetErrorString(cudaError_t status) { return text_of(status).meaning; }
cudaError_t cudaGetLastError() { return std::exchange(last_error(), cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error(); }

cudaError_t cudaDriverGetVersion(int* version) {
  *version = driver_version();
  return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) { return answer_for(0, count, device_count()); }
cudaError_t cudaGetDevice(int* device) { return answer_for(0, device, current_device()); }
cudaError_t cudaSetDevice(int device) { return answer_for(device, &current_device(), device); }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* result, int device) {
  return answer_for(device, result, properties());
}

cudaError_t cudaDeviceGetAttribute(int* result, cudaDeviceAttr attribute, int device) {
  return answer_for(device, result, attribute_of(attribute));
}

cudaError_t cudaDeviceSynchronize() {
  return runtime_call([] { return synchronize_device(current_device()); });
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int device, int peer) {
  return answer_for(is_device(peer) ? device : peer, can, device != peer ? 1 : 0);
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
  return runtime_call([&] {
    if (!is_device(peer) || peer == current_device()) return cudaErrorInvalidDevice;
    if (flags != 0) return cudaErrorInvalidValue;
    const bool was_enabled = std::exchange(peer_access(current_device(), peer), true);
    return was_enabled ? cudaErrorPeerAccessAlreadyEnabled : cudaSuccess;
  });
}
