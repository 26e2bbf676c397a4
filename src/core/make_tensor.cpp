#include "core/make_tensor.h"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <new>

#include "core/accelerator.h"
#include "core/caching_allocator.h"
#include "core/check.h"
#include "core/current_device.h"
#include "core/device_memory.h"
#include "core/inference_mode.h"
#include "core/lasting_memory.h"
#include "core/limit_checks.h"
#include "core/meta_memory.h"
#include "core/sanitizer.h"
#include "core/set_storage.h"
#include "core/visit_dtype.h"

namespace rush {
namespace {

using detail::StorageImpl;
using detail::TensorImpl;

// A storage and its first tensor share one allocation, which lives as long as the storage. Small
// data follows them in it.
struct Block {
  StorageImpl storage;
  alignas(TensorImpl) std::byte tensor[sizeof(TensorImpl)];
};

// With the block and alignment, this stays in the range that malloc serves from a thread's cache.
constexpr size_t kMostInlineBytes = kAddressSanitizer ? 0 : 512;

struct Extent {
  int64_t numel;
  size_t bytes;
};

Extent checked_extent(IntArrayRef sizes, IntArrayRef strides, int64_t offset, ScalarType dtype) {
  check(elementSize(dtype) != 0, "a tensor needs a dtype, but got {}", dtype);
  check(sizes.size() <= kMaxRank, "a tensor has at most {} dimensions, but got {}", kMaxRank,
        sizes.size());
  check(offset >= 0, "the storage offset must not be negative, but got {}", offset);
  const int64_t span = span_of(sizes, strides);
  int64_t bytes = 0;
  const bool overflows =
      __builtin_add_overflow(span, offset, &bytes) ||
      __builtin_mul_overflow(bytes, static_cast<int64_t>(elementSize(dtype)), &bytes);
  check(!overflows, "a {} tensor of sizes {} is too large: its bytes overflow", dtype, sizes);
  return {checked_numel(sizes), span == 0 ? 0 : static_cast<size_t>(bytes)};
}

void set_dtype_and_flags(TensorImpl& impl, ScalarType dtype, int64_t numel) {
  impl.dtype = dtype;
  impl.element_size = static_cast<uint8_t>(elementSize(dtype));
  impl.numel = numel;
  bool contiguous = true;
  int64_t expected = 1;
  for (size_t dim = impl.sizes.size(); numel != 0 && dim-- > 0;) {
    contiguous &= impl.sizes[dim] == 1 || impl.strides[dim] == expected;
    expected *= impl.sizes[dim];
  }
  impl.contiguous = contiguous;
}

TensorBase make_block(Device device, size_t inline_bytes) {
  if (is_accelerator(device.type())) device = resolve_device(device);
  const size_t room = inline_bytes == 0 ? 0 : inline_bytes + kAlignment;
  auto* block = new (::operator new(sizeof(Block) + room)) Block;
  block->storage.device = device;
  block->storage.inference = in_inference_mode;
  if (room != 0) {
    auto* tail = reinterpret_cast<std::byte*>(block + 1);
    block->storage.data = tail + (-reinterpret_cast<uintptr_t>(tail) & (kAlignment - 1));
  }
  auto* impl = new (block->tensor) TensorImpl;
  impl->storage = &block->storage;
  impl->embedded = true;
  return TensorBase(impl);
}

void return_to_allocator(StorageImpl& storage) {
  static_cast<CachingAllocator*>(storage.context)->release(storage.data, storage.nbytes);
}

CachingAllocator* allocator_of(const StorageImpl& storage) {
  const bool has_one = storage.release == return_to_allocator;
  return has_one ? static_cast<CachingAllocator*>(storage.context) : nullptr;
}

void copy_out_of(const StorageImpl& storage, std::byte* to) {
  if (storage.device.is_cpu()) {
    std::memcpy(to, storage.data, storage.nbytes);
    return;
  }
  Accelerator& accelerator = load_accelerator(storage.device.type());
  const DeviceScope scope(storage.device);
  accelerator.copy_within(to, storage.data, storage.nbytes);
  allocator_of(storage)->record_stream(storage.data, accelerator.current(storage.device.index()));
}

void grow_storage(StorageImpl& storage, size_t bytes) {
  if (storage.device.is_meta()) return meta_memory::resize(storage, bytes);
  if (bytes != 0) {
    // Pinned memory stays pinned.
    CachingAllocator* allocator = allocator_of(storage);
    if (allocator == nullptr) allocator = &CachingAllocator::of(storage.device);
    auto* data = static_cast<std::byte*>(allocator->allocate(bytes));
    if (storage.nbytes != 0) copy_out_of(storage, data);
    if (storage.release != nullptr) storage.release(storage);
    storage.data = data;
    storage.release = return_to_allocator;
    storage.context = allocator;
  }
  storage.nbytes = bytes;
}

bool take_lasting_memory(StorageImpl& storage, size_t bytes) {
  // Rounding up to a page then wastes at most a sixteenth.
  constexpr size_t kSmallest = size_t{64} << 10;
  if (kAddressSanitizer || bytes < kSmallest || !storage.device.is_cpu()) return false;
  os::PageRun* pages = LastingMemory::current();
  if (pages == nullptr || !claim_memory(bytes)) return false;
  storage.data = static_cast<std::byte*>(pages->take(bytes));
  if (storage.data == nullptr) {
    give_back_memory(bytes);
    return false;
  }
  storage.nbytes = bytes;
  storage.release = [](StorageImpl& dying) {
    os::free_pages(dying.data, dying.nbytes);
    give_back_memory(dying.nbytes);
  };
  return true;
}

[[gnu::cold]] void warn_once_of_complex_half() {
  static std::atomic<bool> has_warned{false};
  if (!has_warned.exchange(true)) {
    warn("ComplexHalf (complex32) support is experimental, and many operators refuse it.");
  }
}

void read_first_element(const TensorBase& tensor, void* element) {
  const DeviceScope scope(tensor.device());
  Accelerator& accelerator = load_accelerator(tensor.device().type());
  accelerator.copy_to_host(element, tensor.data_ptr(), tensor.itemsize());
}

// True for the last owner. A sole owner cannot race with anyone, so it skips the atomic write.
bool drop_reference(std::atomic<int32_t>& references) {
  return references.load(std::memory_order_acquire) == 1 ||
         references.fetch_sub(1, std::memory_order_acq_rel) == 1;
}

void release_storage(StorageImpl* storage) {
  if (!drop_reference(storage->references)) return;
  if (storage->release != nullptr) storage->release(*storage);
  ::operator delete(storage);
}

// The storage in whose block a tensor lives, if any. The tensor holds a reference to it even after
// `set_storage` gives it another.
StorageImpl* home_of(TensorImpl* impl) {
  if (!impl->embedded) return nullptr;
  return reinterpret_cast<StorageImpl*>(reinterpret_cast<std::byte*>(impl) -
                                        offsetof(Block, tensor));
}

}  // namespace

constinit thread_local bool in_inference_mode = false;

void TensorBase::release(TensorImpl* impl) noexcept {
  if (!drop_reference(impl->references)) return;
  const TensorBase base(impl->base);
  StorageImpl* storage = impl->storage;
  StorageImpl* home = home_of(impl);
  if (home == nullptr) {
    delete impl;
  } else {
    impl->~TensorImpl();
    if (home != storage) release_storage(home);
  }
  release_storage(storage);
}

TensorBase allocate_tensor(const TensorSpec& spec, Device device) {
  const Extent extent = checked_extent(spec.sizes, spec.strides, 0, spec.dtype);
  if (spec.dtype == kComplexHalf) warn_once_of_complex_half();
  const bool is_inline = device.is_cpu() && extent.bytes <= kMostInlineBytes;
  TensorBase tensor = make_block(device, is_inline ? extent.bytes : 0);
  TensorImpl& impl = tensor.impl();
  impl.sizes = spec.sizes;
  impl.strides = spec.strides;
  set_dtype_and_flags(impl, spec.dtype, extent.numel);
  impl.storage->resizable = true;
  if (is_inline) {
    impl.storage->nbytes = extent.bytes;
  } else if (!take_lasting_memory(*impl.storage, extent.bytes)) {
    grow_storage(*impl.storage, extent.bytes);
  }
  return tensor;
}

TensorBase allocate_pinned(const TensorSpec& spec, DeviceType accelerator) {
  CachingAllocator& allocator = CachingAllocator::pinned_for(accelerator);
  TensorBase tensor = make_without_memory(spec, kCPU);
  StorageImpl& storage = *tensor.impl().storage;
  // Even an empty tensor gets a byte, since its address tells that it is pinned.
  storage.nbytes = std::max<size_t>(storage.nbytes, 1);
  storage.data = static_cast<std::byte*>(allocator.allocate(storage.nbytes));
  storage.release = return_to_allocator;
  storage.context = &allocator;
  storage.resizable = true;
  return tensor;
}

void record_stream(const TensorBase& tensor, DeviceStream stream) {
  const StorageImpl& storage = *tensor.impl().storage;
  if (CachingAllocator* allocator = allocator_of(storage)) {
    allocator->record_stream(storage.data, stream);
  }
}

TensorBase make_without_memory(const TensorSpec& spec, Device device) {
  TensorBase tensor = allocate_tensor(spec, kMeta);
  meta_memory::forget(*tensor.impl().storage);
  tensor.impl().storage->device = resolve_device(device);
  tensor.impl().storage->resizable = false;
  return tensor;
}

TensorBase make_view(const TensorBase& base, ViewSpec spec) {
  StorageImpl* storage = base.impl().storage;
  auto* impl = new TensorImpl;
  storage->references.fetch_add(1, std::memory_order_relaxed);
  impl->storage = storage;
  TensorBase view(impl);
  const TensorImpl& from = base.impl();
  impl->unversioned = from.unversioned;
  if (from.layers != 0 && from.kind == nullptr) {
    impl->layers = from.layers & ~detail::kRequiresGradBit;
    impl->conjugated = from.conjugated;
    impl->negated = from.negated;
    impl->zero = from.zero;
  }
  set_view(view, std::move(spec));
  return view;
}

void set_view(const TensorBase& tensor, ViewSpec spec) {
  TensorImpl& impl = tensor.impl();
  const Extent extent = checked_extent(spec.sizes, spec.strides, spec.offset, spec.dtype);
  check(extent.bytes <= impl.storage->nbytes,
        "a view of sizes {}, strides {} and offset {} needs {} bytes, but the storage has {}",
        spec.sizes, spec.strides, spec.offset, extent.bytes, impl.storage->nbytes);
  impl.sizes = std::move(spec.sizes);
  impl.strides = std::move(spec.strides);
  impl.offset = spec.offset;
  set_dtype_and_flags(impl, spec.dtype, extent.numel);
}

void set_storage(const TensorBase& tensor, const TensorBase& view) {
  TensorImpl& impl = tensor.impl();
  const TensorBase former_base(std::exchange(impl.base, nullptr));
  impl.no_grad_view = false;
  StorageImpl* home = home_of(&impl);
  StorageImpl* old = std::exchange(impl.storage, view.impl().storage);
  if (impl.storage != home) impl.storage->references.fetch_add(1, std::memory_order_relaxed);
  if (old != home) {
    release_storage(old);
  } else if (old != impl.storage && old->references.load() == 1 && old->release != nullptr) {
    std::exchange(old->release, nullptr)(*old);  // Only the block is still needed, not the data.
  }
  set_view(tensor, ViewSpec::of(view));
}

void resize_tensor(const TensorBase& tensor, IntArrayRef sizes, IntArrayRef strides) {
  ViewSpec spec{sizes, strides, tensor.storage_offset(), tensor.dtype()};
  const size_t bytes = checked_extent(sizes, strides, spec.offset, spec.dtype).bytes;
  StorageImpl& storage = *tensor.impl().storage;
  if (bytes > storage.nbytes) {
    check(storage.resizable, "a tensor over borrowed memory cannot grow to sizes {}", sizes);
    grow_storage(storage, bytes);
  }
  set_view(tensor, std::move(spec));
}

TensorBase borrow_bytes(void* data, size_t bytes, Device device,
                        std::function<void(void*)> on_release) {
  using Callback = std::function<void(void*)>;
  TensorBase tensor = make_block(device, 0);
  StorageImpl& storage = *tensor.impl().storage;
  storage.data = static_cast<std::byte*>(data);
  storage.nbytes = bytes;
  if (on_release) {
    storage.context = new Callback(std::move(on_release));
    storage.release = [](StorageImpl& dying) {
      const std::unique_ptr<Callback> callback(static_cast<Callback*>(dying.context));
      (*callback)(dying.data);
    };
  }
  set_view(tensor, {{static_cast<int64_t>(bytes)}, {1}, 0, kByte});
  return tensor;
}

TensorBase storage_bytes(const TensorBase& tensor) {
  const auto count = static_cast<int64_t>(tensor.impl().storage->nbytes);
  TensorBase bytes = make_view(tensor, {{count}, {1}, 0, kByte});
  bytes.impl().conjugated = bytes.impl().negated = false;
  return bytes;
}

TensorBase wrap_number(const Scalar& value) {
  TensorBase tensor = allocate_tensor({{}, {}, value.type()}, kCPU);
  tensor.impl().wrapped_number = true;
  if (value.isFloatingPoint()) {
    *tensor.data_ptr<double>() = value.toDouble();
  } else if (value.isBoolean()) {
    *tensor.data_ptr<bool>() = value.toBool();
  } else if (value.isComplex()) {
    *tensor.data_ptr<Complex<double>>() = value.toComplexDouble();
  } else {
    *static_cast<uint64_t*>(tensor.data_ptr()) =
        value.type() == kLong ? static_cast<uint64_t>(value.toLong()) : value.toUInt64();
  }
  return tensor;
}

Scalar read_scalar(const TensorBase& tensor) {
  check(!tensor.is_meta() && tensor.numel() > 0, "there is no value in a {} tensor of sizes {}",
        tensor.device(), tensor.sizes());
  const Scalar stored = visit_any_dtype(tensor.dtype(), [&]<class T>() {
    if (tensor._is_zerotensor()) return Scalar(T(0));
    if (tensor.is_cpu()) return Scalar(*tensor.data_ptr<T>());
    T element;
    read_first_element(tensor, &element);
    return Scalar(element);
  });
  const Scalar value = tensor.is_conj() ? stored.conj() : stored;
  return tensor.is_neg() ? -value : value;
}

}  // namespace rush
