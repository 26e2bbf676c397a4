#include <rushlight/tensor.h>

#include "core/caching_allocator.h"
#include "core/device_memory.h"
#include "gpu/cuda_handles.h"

namespace rush::cuda {
namespace {

CachingAllocator& allocator_of(DeviceIndex device) {
  return CachingAllocator::of({kCUDA, checked_index(device)});
}

}  // namespace

Tensor pin_memory(const Tensor& tensor) {
  check(tensor.is_cpu(), "pin_memory: only a CPU tensor can be pinned, but this one is on {}",
        tensor.device());
  check<NotImplementedError>(!tensor.is_nested() && !tensor.is_quantized(),
                             "pin_memory: a nested or quantized tensor cannot be pinned");
  if (is_pinned(tensor)) return tensor;
  return Tensor(allocate_pinned(TensorSpec::like(tensor), kCUDA)).copy_(tensor);
}

bool is_pinned(const Tensor& tensor) {
  const void* data = tensor.impl().storage->data;
  return tensor.is_cpu() && data != nullptr && is_available() && accelerator().is_pinned(data);
}

void record_stream(const Tensor& tensor, const CUDAStream& stream) {
  check(tensor.is_cuda() || is_pinned(tensor),
        "record_stream: expected a CUDA or a pinned tensor, but this one is on {}",
        tensor.device());
  rush::record_stream(tensor, internal(stream));
}

std::pair<size_t, size_t> mem_get_info(DeviceIndex device) {
  return {accelerator().free_bytes(checked_index(device)),
          get_device_properties(device).total_memory};
}

namespace CUDACachingAllocator {

DeviceStats getDeviceStats(DeviceIndex device) {
  const CachingAllocator::Statistics counts = allocator_of(device).statistics();
  const auto number = [](size_t count) { return static_cast<int64_t>(count); };
  return {.allocated_bytes = {Stat{number(counts.bytes_in_use), number(counts.peak_in_use)}},
          .reserved_bytes = {Stat{number(counts.bytes_reserved), number(counts.peak_reserved)}},
          .num_device_alloc = number(counts.backend_allocations),
          .num_alloc_retries = number(counts.retries),
          .num_ooms = number(counts.failures)};
}

void resetPeakStats(DeviceIndex device) { allocator_of(device).reset_peaks(); }

void emptyCache() { CachingAllocator::empty_caches(kCUDA); }

}  // namespace CUDACachingAllocator
}  // namespace rush::cuda
