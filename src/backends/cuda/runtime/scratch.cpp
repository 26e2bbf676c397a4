#include "backends/cuda/runtime/scratch.h"

#include "backends/cuda/runtime/stream.h"
#include "core/caching_allocator.h"

namespace rush::cuda_backend {
namespace {

CachingAllocator& allocator_of(int device) {
  return CachingAllocator::of({kCUDA, static_cast<DeviceIndex>(device)});
}

}  // namespace

Scratch::Scratch(size_t bytes) : bytes_(bytes), device_(current_device()) {
  if (bytes != 0) data_ = allocator_of(device_).allocate(bytes);
}

Scratch::~Scratch() {
  if (data_ != nullptr) allocator_of(device_).release(data_, bytes_);
}

}  // namespace rush::cuda_backend
