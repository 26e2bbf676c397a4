#pragma once

#include <cudnn.h>

#include <memory>
#include <vector>

#include <rushlight/array_ref.h>

namespace rush::cuda_backend {

/// `what` completes "cuDNN could not ...".
void check_cudnn(cudnnStatus_t status, const char* what);

/// Whether cuDNN merely has no way to do what was asked.
inline bool is_unsupported(cudnnStatus_t status) {
  return CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED;
}

/// An object of cuDNN's graph interface: it takes attributes, is finalised, and can then be asked
/// and used. Copies share it, and it keeps alive those that it refers to.
class Descriptor {
 public:
  using Name = cudnnBackendAttributeName_t;
  using Type = cudnnBackendAttributeType_t;

  explicit Descriptor(cudnnBackendDescriptorType_t kind);

  cudnnBackendDescriptor_t get() const { return state_->raw; }

  template <class T>
  Descriptor& set(Name name, Type type, const T& value) {
    return set_all(name, type, &value, 1);
  }
  Descriptor& set(Name name, IntArrayRef values) {
    return set_all(name, CUDNN_TYPE_INT64, values.data(), values.size());
  }
  Descriptor& set(Name name, const Descriptor& part);
  Descriptor& set_all(Name name, Type type, const void* values, size_t count);

  /// Throws if cuDNN refuses.
  Descriptor& finalize();

  /// Fills up to `room` of `values`, and returns how many.
  int64_t read(Name name, Type type, void* values, int64_t room) const;
  /// Up to `room` descriptors of this `kind`.
  std::vector<Descriptor> read_parts(Name name, cudnnBackendDescriptorType_t kind,
                                     int64_t room) const;

 private:
  struct State {
    ~State() {
      if (raw != nullptr) cudnnBackendDestroyDescriptor(raw);
    }

    cudnnBackendDescriptor_t raw = nullptr;
    std::vector<std::shared_ptr<State>> needed;
  };

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace rush::cuda_backend
