#pragma once

// What a tensor handle points to. It is in a header only so that accessors inline: nothing in
// `rush::detail` is part of the API.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include <rushlight/device.h>
#include <rushlight/dim_vector.h>
#include <rushlight/scalar_type.h>

namespace rush {
class KindData;
namespace autograd {
struct TensorState;
}
}  // namespace rush

namespace rush::detail {

/// A run of bytes that any number of tensors view.
struct StorageImpl {
  std::atomic<int32_t> references{1};
  /// Counts the writes by in-place operators, through any view.
  std::atomic<uint32_t> version{0};
  std::byte* data = nullptr;
  size_t nbytes = 0;
  /// Frees `data`; null if that is not our job.
  void (*release)(StorageImpl&) = nullptr;
  void* context = nullptr;
  Device device = kCPU;
  bool resizable = false;
  /// It was made in inference mode.
  bool inference = false;
};

struct TensorImpl {
  std::atomic<int32_t> references{1};
  ScalarType dtype = ScalarType::Undefined;
  uint8_t element_size = 0;
  /// The dispatch layers that intercept calls on this tensor, one bit each.
  uint8_t layers = 0;
  bool contiguous : 1 = true;
  /// A 0-d tensor that stands for a Python number, and promotes as one.
  bool wrapped_number : 1 = false;
  /// This struct lives in the same allocation as its storage.
  bool embedded : 1 = false;
  /// The elements stand for their complex conjugates, or for their negatives.
  bool conjugated : 1 = false;
  bool negated : 1 = false;
  /// All elements are zero, and the storage has no data.
  bool zero : 1 = false;
  /// A ragged size is -1.
  bool nested : 1 = false;
  /// A view that was taken while gradients were off, so that none flows through it.
  bool no_grad_view : 1 = false;
  /// Writes through it do not count towards the storage's version.
  bool unversioned : 1 = false;
  StorageImpl* storage = nullptr;
  /// For a view, a counted reference to the tensor that it views, which is never a view itself.
  TensorImpl* base = nullptr;
  int64_t offset = 0;
  int64_t numel = 1;
  DimVector sizes;
  DimVector strides;
  /// What a nested or quantized tensor has besides its elements.
  std::shared_ptr<const KindData> kind;
  /// Made on first need.
  std::shared_ptr<autograd::TensorState> autograd;
};

/// The bit in `layers` of a tensor that requires gradients. A view also has its base's.
inline constexpr uint8_t kRequiresGradBit = 1U << 3U;

inline uint8_t layers_of(const TensorImpl& impl) {
  return impl.base == nullptr ? impl.layers : impl.layers | (impl.base->layers & kRequiresGradBit);
}

}  // namespace rush::detail
