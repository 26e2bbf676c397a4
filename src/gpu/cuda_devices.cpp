#include "core/device_generators.h"
#include "gpu/cuda_handles.h"

namespace rush::cuda {
namespace {

DeviceIndex index_of(Device device) {
  check<ValueError>(device.is_cuda(), "expected a CUDA device, but got {}", device);
  return device.index();
}

}  // namespace

bool is_available() { return find_accelerator(kCUDA) != nullptr; }

// The back end does not load without it.
bool cudnn_is_available() { return is_available(); }

size_t device_count() { return is_available() ? accelerator().device_count() : 0; }

DeviceIndex current_device() { return accelerator().current_device(); }

void set_device(DeviceIndex device) { accelerator().set_device(checked_index(device)); }

void synchronize(int64_t device) { accelerator().synchronize_device(checked_index(device)); }

DeviceProperties get_device_properties(DeviceIndex device) {
  const DeviceDescription found = accelerator().describe_device(checked_index(device));
  return {found.name, found.major, found.minor, found.multiprocessors, found.memory_bytes};
}

CUDAGuard::CUDAGuard(DeviceIndex device) : original_(cuda::current_device()), current_(original_) {
  set_index(device);
}

CUDAGuard::CUDAGuard(Device device) : CUDAGuard(index_of(device)) {}

CUDAGuard::~CUDAGuard() {
  try {
    if (cuda::current_device() != original_) cuda::set_device(original_);
  } catch (const Error& error) {
    warn(error.msg());
  }
}

void CUDAGuard::set_index(DeviceIndex device) {
  cuda::set_device(device);
  current_ = cuda::current_device();
}

void CUDAGuard::set_device(Device device) { set_index(index_of(device)); }

void manual_seed(uint64_t seed) {
  if (is_available()) default_generator(kCUDA).set_current_seed(seed);
}

void manual_seed_all(uint64_t seed) { seed_all_devices(kCUDA, seed); }

Generator detail::getDefaultCUDAGenerator(DeviceIndex device) {
  return default_generator({kCUDA, checked_index(device)});
}

Generator detail::createCUDAGenerator(DeviceIndex device) {
  constexpr uint64_t kPyTorchsFirstSeed = 67280421310721;
  return make_generator({kCUDA, checked_index(device)}, kPyTorchsFirstSeed);
}

}  // namespace rush::cuda
