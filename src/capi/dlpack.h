#pragma once

// Between our tensors and DLPack's descriptions, for C and for Python.

#include <memory>

#include <rushlight/c_api.h>
#include <rushlight/error.h>
#include <rushlight/tensor_base.h>

#include "core/make_tensor.h"

namespace rush::dlpack {

/// Something that DLPack, or a tensor, cannot stand for.
class SharingError : public ValueError {
 public:
  using ValueError::ValueError;
};

RushDataType encode(ScalarType dtype);
RushDevice encode(Device device);
/// It points to the tensor's own sizes and strides.
RushTensor describe_tensor(const TensorBase& tensor);

/// Memory that someone else describes.
struct Foreign {
  explicit Foreign(const RushTensor& description);

  /// Why no tensor can view it, as in "is misaligned", or null.
  const char* obstacle() const;
  /// Without an obstacle. `on_release` is called when the last view goes, if there are elements.
  TensorBase borrow(std::function<void(void*)> on_release = nullptr) const;

  Device device;
  ViewSpec view;
  std::byte* data;
  bool is_empty;
};

/// Makes a `Loan` that keeps `tensor`'s memory alive until its deleter is called.
template <class Loan>
Loan* lend(const TensorBase& tensor, Loan terms) {
  // A view of its own, whose sizes and strides no later operator changes.
  auto view = std::make_unique<TensorBase>(make_view(tensor, ViewSpec::of(tensor)));
  terms.dl_tensor = describe_tensor(*view);
  terms.deleter = [](Loan* returned) {
    delete static_cast<TensorBase*>(returned->manager_ctx);
    delete returned;
  };
  auto* loan = new Loan(terms);
  loan->manager_ctx = view.release();
  return loan;
}

/// The terms of DLPack 1.0.
inline RushManagedTensor versioned_terms(uint64_t flags = 0) {
  return {.version = {1, 0}, .flags = flags};
}

}  // namespace rush::dlpack
