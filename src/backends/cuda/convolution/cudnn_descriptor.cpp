#include "backends/cuda/convolution/cudnn_descriptor.h"

#include <algorithm>

#include "core/check.h"

namespace rush::cuda_backend {

void check_cudnn(cudnnStatus_t status, const char* what) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  check<OutOfMemoryError>(status != CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED,
                          "cuDNN has no memory to {}. cuda::empty_cache() may free some.", what);
  fail(
      "cuDNN could not {}: {}. With CUDNN_LOGLEVEL_DBG=2 and CUDNN_LOGDEST_DBG=stderr it says why.",
      what, cudnnGetErrorString(status));
}

Descriptor::Descriptor(cudnnBackendDescriptorType_t kind) {
  check_cudnn(cudnnBackendCreateDescriptor(kind, &state_->raw), "make a descriptor");
}

Descriptor& Descriptor::set(Name name, const Descriptor& part) {
  state_->needed.push_back(part.state_);
  return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, part.get());
}

Descriptor& Descriptor::set_all(Name name, Type type, const void* values, size_t count) {
  check_cudnn(cudnnBackendSetAttribute(get(), name, type, static_cast<int64_t>(count), values),
              "take an attribute of a convolution");
  return *this;
}

Descriptor& Descriptor::finalize() {
  check_cudnn(cudnnBackendFinalize(get()), "accept a convolution");
  return *this;
}

int64_t Descriptor::read(Name name, Type type, void* values, int64_t room) const {
  int64_t count = 0;
  check_cudnn(cudnnBackendGetAttribute(get(), name, type, room, &count, values),
              "describe an engine");
  return std::min(count, room);
}

std::vector<Descriptor> Descriptor::read_parts(Name name, cudnnBackendDescriptorType_t kind,
                                               int64_t room) const {
  std::vector<Descriptor> parts;
  std::vector<cudnnBackendDescriptor_t> raws;
  for (int64_t i = 0; i < room; ++i) {
    raws.push_back(parts.emplace_back(kind).get());
    parts.back().state_->needed.push_back(state_);
  }
  parts.erase(parts.begin() + read(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, raws.data(), room),
              parts.end());
  return parts;
}

}  // namespace rush::cuda_backend
