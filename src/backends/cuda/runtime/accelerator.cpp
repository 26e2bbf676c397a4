// The back end as the rest of Rushlight sees it.

#include "core/accelerator.h"

#include <algorithm>

#include "backends/cuda/runtime/capture_scope.h"
#include "backends/cuda/runtime/faults.h"
#include "backends/cuda/runtime/status.h"
#include "backends/cuda/runtime/stream.h"
#include "backends/cuda/runtime/stream_pool.h"
#include "backends/cuda/runtime/transfer.h"
#include "core/check.h"
#include "core/current_device.h"
#include "core/os/process.h"

namespace rush::cuda_backend {

// Generated: calls every `void register_*_kernels()` that a source of this back end defines.
void register_all();

namespace {

cudaStream_t native(DeviceStream stream) { return static_cast<cudaStream_t>(stream.handle); }
cudaEvent_t native(EventHandle event) { return static_cast<cudaEvent_t>(event); }

// False if `status` is `expected`, which is then no error.
bool succeeded_unless(cudaError_t expected, cudaError_t status, const char* what) {
  if (status == expected) {
    cudaGetLastError();
    return false;
  }
  check_status(status, what);
  return true;
}

// For what is freed: that fails only once the device is lost, or as the process ends.
void ignore(cudaError_t status) {
  if (status != cudaSuccess) cudaGetLastError();
}

class PinnedMemory final : public Backend {
 public:
  void* allocate(size_t bytes, DeviceIndex) override {
    void* data = nullptr;
    const cudaError_t status = cudaHostAlloc(&data, bytes, cudaHostAllocPortable);
    return succeeded_unless(cudaErrorMemoryAllocation, status, "pin memory") ? data : nullptr;
  }

  void release(void* data, size_t, DeviceIndex) noexcept override {
    const DeviceTurn turn(DeviceTurn::WaitingForDevice);
    ignore(cudaFreeHost(data));
  }
};

class CudaAccelerator final : public Accelerator {
 public:
  explicit CudaAccelerator(int device_count) : device_count_(device_count) {}

  int device_count() override { return device_count_; }
  DeviceIndex current_device() override {
    return static_cast<DeviceIndex>(cuda_backend::current_device());
  }
  void set_device(DeviceIndex device) override {
    check_status(cudaSetDevice(device), "change the current device");
  }
  DeviceDescription describe_device(DeviceIndex device) override {
    cudaDeviceProp found{};
    check_status(cudaGetDeviceProperties(&found, device), "describe a device");
    return {found.name, found.major, found.minor, found.multiProcessorCount, found.totalGlobalMem};
  }

  // Memory.

  void* allocate(size_t bytes, DeviceIndex device) override {
    const DeviceScope scope({kCUDA, device});
    void* data = nullptr;
    const cudaError_t status = cudaMalloc(&data, bytes);
    return succeeded_unless(cudaErrorMemoryAllocation, status, "allocate") ? data : nullptr;
  }
  void release(void* data, size_t, DeviceIndex device) noexcept override {
    const DeviceTurn turn(DeviceTurn::WaitingForDevice);
    int previous = device;
    ignore(cudaGetDevice(&previous));
    const bool is_elsewhere = device >= 0 && device != previous;
    if (is_elsewhere) ignore(cudaSetDevice(device));
    ignore(cudaFree(data));
    if (is_elsewhere) ignore(cudaSetDevice(previous));
  }
  size_t free_bytes(DeviceIndex device) override {
    const DeviceScope scope({kCUDA, device});
    size_t free = 0;
    size_t total = 0;
    check_status(cudaMemGetInfo(&free, &total), "tell the free memory");
    return free;
  }
  bool allows_caching() override {
    const std::string_view setting = os::environment("PYTORCH_NO_CUDA_MEMORY_CACHING");
    return setting.empty() || setting == "0";
  }
  Backend& pinned_memory() override { return pinned_; }
  bool is_pinned(const void* data) override {
    cudaPointerAttributes attributes{};
    const cudaError_t status = cudaPointerGetAttributes(&attributes, data);
    return succeeded_unless(cudaErrorInvalidValue, status, "tell whether memory is pinned") &&
           attributes.type == cudaMemoryTypeHost;
  }
  void copy_within(void* to, const void* from, size_t bytes) override {
    copy_bytes(to, from, bytes);
  }
  void copy_to_host(void* to, const void* from, size_t bytes) override {
    read_bytes(to, from, bytes);
  }

  // Streams. The null handle means the default stream of whichever device is current.

  DeviceStream current(DeviceIndex device) override { return {device, stream_of_thread(device)}; }
  void make_current(DeviceStream stream) noexcept override {
    stream_of_thread(stream.device) = native(stream);
  }
  DeviceStream pooled_stream(DeviceIndex device, bool is_urgent) override {
    const DeviceScope scope({kCUDA, device});
    return {device, next_pooled_stream(is_urgent)};
  }
  ConfinedStream confined_stream(DeviceIndex device, int most_multiprocessors) override {
    const DeviceScope scope({kCUDA, device});
    return next_confined_stream(most_multiprocessors);
  }
  bool is_idle(DeviceStream stream) override {
    const DeviceScope scope({kCUDA, stream.device});
    return succeeded_unless(cudaErrorNotReady, cudaStreamQuery(native(stream)), "query a stream");
  }
  void synchronize(DeviceStream stream) override {
    const DeviceScope scope({kCUDA, stream.device});
    const StreamScope chosen(native(stream));
    synchronize_stream();
  }
  void synchronize_device(DeviceIndex device) override {
    const DeviceScope scope({kCUDA, device});
    refuse_capture("wait for the device");
    const DeviceTurn turn(DeviceTurn::WaitingForDevice);
    check_status(cudaDeviceSynchronize(), "wait for a device");
    throw_recorded_fault(device);
  }
  void throw_recorded_fault(DeviceIndex device) override {
    cuda_backend::throw_recorded_fault(device);
  }

  // Events.

  EventHandle create_event(DeviceIndex device, bool is_timed) override {
    const DeviceScope scope({kCUDA, device});
    cudaEvent_t event = nullptr;
    const unsigned flags = is_timed ? cudaEventDefault : cudaEventDisableTiming;
    check_status(cudaEventCreateWithFlags(&event, flags), "create an event");
    return event;
  }
  void destroy_event(EventHandle event) noexcept override {
    ignore(cudaEventDestroy(native(event)));
  }
  void record(EventHandle event, DeviceStream stream) override {
    const DeviceScope scope({kCUDA, stream.device});
    check_status(cudaEventRecord(native(event), native(stream)), "record an event");
  }
  bool has_happened(EventHandle event) override {
    return succeeded_unless(cudaErrorNotReady, cudaEventQuery(native(event)), "query an event");
  }
  void wait_for(EventHandle event) override {
    check_status(cudaEventSynchronize(native(event)), "wait for an event");
  }
  void wait_in_stream(DeviceStream stream, EventHandle event) override {
    const DeviceScope scope({kCUDA, stream.device});
    check_status(cudaStreamWaitEvent(native(stream), native(event), cudaEventWaitDefault),
                 "make a stream wait");
  }
  float milliseconds_between(EventHandle start, EventHandle end) override {
    float milliseconds = 0;
    check_status(cudaEventElapsedTime(&milliseconds, native(start), native(end)),
                 "time two events");
    return milliseconds;
  }

 private:
  int device_count_;
  PinnedMemory pinned_;
};

int count_devices() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  ignore(status);
  int version = 0;
  ignore(cudaDriverGetVersion(&version));
  check(version != 0 && status != cudaErrorStubLibrary,
        "NVIDIA's driver is missing. Install it, or use cpu.");
  check(status != cudaErrorInsufficientDriver,
        "NVIDIA's driver is too old: it is for CUDA {}.{}, and the back end was built for CUDA {}. "
        "Update it, or use cpu.",
        version / 1000, version % 1000 / 10, CUDART_VERSION / 1000);
  if (status != cudaErrorNoDevice) check_status(status, "start");
  check(status == cudaSuccess && count > 0,
        "the driver is there, but a CUDA device is missing. Check nvidia-smi and "
        "CUDA_VISIBLE_DEVICES, or use cpu.");
  return std::min(count, kMostDevices);
}

}  // namespace

extern "C" int rush_accelerator_version() { return kAcceleratorVersion; }

/// Throws if there is no driver or no device, and then registers no kernel.
extern "C" Accelerator* rush_open_accelerator() {
  const int count = count_devices();
  register_all();
  return new CudaAccelerator(count);
}

}  // namespace rush::cuda_backend
