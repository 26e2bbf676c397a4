#pragma once

#include <cstdint>
#include <utility>

#include <rushlight/array_ref.h>
#include <rushlight/detail/tensor_impl.h>
#include <rushlight/scalar.h>
#include <rushlight/tensor_options.h>

namespace rush {

/// A counted handle to a strided tensor, with no operators; `Tensor` adds those. Copying a handle
/// copies no data, and `const` protects the handle, not the elements. A default-constructed
/// handle is undefined: it stands for None, and asking for its properties throws.
class TensorBase {
 public:
  TensorBase() = default;
  /// Takes over one reference.
  explicit TensorBase(detail::TensorImpl* impl) : impl_(impl) {}
  TensorBase(const TensorBase& other) : impl_(other.impl_) {
    if (impl_ != nullptr) impl_->references.fetch_add(1, std::memory_order_relaxed);
  }
  TensorBase(TensorBase&& other) noexcept : impl_(std::exchange(other.impl_, nullptr)) {}
  TensorBase& operator=(TensorBase other) noexcept {
    std::swap(impl_, other.impl_);
    return *this;
  }
  ~TensorBase() {
    if (impl_ != nullptr) release(impl_);
  }

  bool defined() const { return impl_ != nullptr; }
  void reset() { *this = TensorBase(); }
  bool is_same(const TensorBase& other) const { return impl_ == other.impl_; }
  bool is_alias_of(const TensorBase& other) const { return impl().storage == other.impl().storage; }
  size_t use_count() const { return defined() ? impl_->references.load() : 0; }

  int64_t dim() const { return static_cast<int64_t>(impl().sizes.size()); }
  int64_t ndimension() const { return dim(); }
  int64_t numel() const { return impl().numel; }
  /// A nested tensor has -1 for a size that differs between its rows.
  IntArrayRef sizes() const { return impl().sizes; }
  IntArrayRef strides() const { return impl().strides; }
  /// A negative `dim` counts from the end.
  int64_t size(int64_t dim) const { return impl().sizes[axis(dim)]; }
  int64_t stride(int64_t dim) const { return impl().strides[axis(dim)]; }
  int64_t storage_offset() const { return impl().offset; }

  ScalarType scalar_type() const { return impl().dtype; }
  ScalarType dtype() const { return impl().dtype; }
  int64_t element_size() const { return impl().element_size; }
  size_t itemsize() const { return impl().element_size; }
  size_t nbytes() const { return numel() * itemsize(); }
  bool is_floating_point() const { return isFloatingType(dtype()); }
  bool is_complex() const { return isComplexType(dtype()); }
  bool is_signed() const { return isSignedType(dtype()); }

  /// Whether this is a view whose elements stand for their conjugates, or for their negatives.
  bool is_conj() const { return impl().conjugated; }
  bool is_neg() const { return impl().negated; }
  /// Whether this is all zeros, holds no memory, and cannot be written.
  bool _is_zerotensor() const { return impl().zero; }
  bool is_nested() const { return impl().nested; }
  bool is_quantized() const { return isQIntType(dtype()); }
  bool is_sparse() const { return layout() != kStrided; }

  /// False for an undefined tensor.
  bool requires_grad() const {
    return defined() && (detail::layers_of(*impl_) & detail::kRequiresGradBit) != 0;
  }
  /// Whether a view operator made it, so that autograd ties it to a base.
  bool is_view() const { return impl().base != nullptr; }
  /// Whether its memory was allocated in inference mode.
  bool is_inference() const { return impl().storage->inference; }

  Device device() const { return impl().storage->device; }
  bool is_cpu() const { return device().is_cpu(); }
  bool is_meta() const { return device().is_meta(); }
  bool is_cuda() const { return device().is_cuda(); }
  bool is_vulkan() const { return device().is_vulkan(); }
  /// The device's index: -1 for the CPU.
  DeviceIndex get_device() const { return device().index(); }
  Layout layout() const { return kStrided; }
  TensorOptions options() const { return TensorOptions(dtype()).device(device()); }

  bool is_contiguous() const { return impl().contiguous; }
  bool is_contiguous(MemoryFormat format) const;
  bool is_non_overlapping_and_dense() const;
  /// Channels-last if the strides are in that order, else contiguous.
  MemoryFormat suggest_memory_format() const;

  /// The address of the first element; null on the meta device. A zero tensor throws.
  void* data_ptr() const {
    std::byte* data = impl().storage->data;
    if (data != nullptr) return data + impl_->offset * impl_->element_size;
    if (impl_->zero) throw_no_memory();
    return nullptr;
  }
  void* mutable_data_ptr() const { return data_ptr(); }
  const void* const_data_ptr() const { return data_ptr(); }
  /// Throws unless the elements are `T`.
  template <class T>
  T* data_ptr() const {
    if (dtype() != dtype_of<T>()) throw_wrong_dtype(dtype_of<T>());
    return static_cast<T*>(data_ptr());
  }
  template <class T>
  T* mutable_data_ptr() const {
    return data_ptr<T>();
  }
  template <class T>
  const T* const_data_ptr() const {
    return data_ptr<T>();
  }

  /// How many in-place operators have written to this tensor or its views.
  int64_t _version() const { return impl().storage->version.load(std::memory_order_relaxed); }

  /// Not part of the API.
  detail::TensorImpl& impl() const {
    if (impl_ == nullptr) throw_undefined();
    return *impl_;
  }

 private:
  size_t axis(int64_t dim) const {
    const auto axis = static_cast<size_t>(dim < 0 ? dim + this->dim() : dim);
    if (axis >= impl().sizes.size()) throw_no_such_dim(dim);
    return axis;
  }
  static void release(detail::TensorImpl* impl) noexcept;
  [[noreturn]] static void throw_undefined();
  [[noreturn]] static void throw_no_memory();
  [[noreturn]] void throw_no_such_dim(int64_t dim) const;
  [[noreturn]] void throw_wrong_dtype(ScalarType asked) const;

  detail::TensorImpl* impl_ = nullptr;
};

std::ostream& operator<<(std::ostream& stream, IntArrayRef list);

}  // namespace rush
