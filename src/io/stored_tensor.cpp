#include "io/stored_tensor.h"

#include <algorithm>
#include <unordered_map>

#include "core/make_tensor.h"
#include "core/os/mapped_file.h"

namespace rush::io {
namespace {

/// Lets go of the file's pages as it goes, so that a large tensor is never in memory twice.
TensorBase owned_copy(std::string_view content, const os::MappedFile* file) {
  constexpr size_t kStep = 4 << 20;
  TensorBase copy = allocate_tensor({{static_cast<int64_t>(content.size())}, {1}, kByte}, kCPU);
  for (size_t offset = 0; offset < content.size(); offset += kStep) {
    const std::string_view part = content.substr(offset, kStep);
    std::memcpy(copy.data_ptr<uint8_t>() + offset, part.data(), part.size());
    if (file) file->release_pages(part.data(), part.size());
  }
  return copy;
}

/// In a file, sizes that core refuses are damage.
template <typename Body>
auto blaming_the_file(const Body& body) {
  try {
    return body();
  } catch (const Error& error) {
    fail<FileError>("the file is inconsistent: {}", error.what());
  }
}

}  // namespace

TensorBase storage_of(const Bytes& content, ScalarType dtype, std::endian order) {
  const std::string_view bytes = content.view();
  const size_t width = elementSize(dtype);
  const bool swapped = order != std::endian::native && width > 1;
  if (reinterpret_cast<uintptr_t>(bytes.data()) % width == 0 && !swapped && dtype != kBool) {
    // Mappings are private, so a write to the tensor is harmless.
    return borrow_bytes(const_cast<char*>(bytes.data()), bytes.size(), kCPU, [content](void*) {});
  }
  const TensorBase copy = owned_copy(bytes, content.file().get());
  uint8_t* const data = copy.data_ptr<uint8_t>();
  for (size_t at = 0; swapped && at + width <= bytes.size(); at += width) {
    std::reverse(data + at, data + at + width);
  }
  for (size_t at = 0; dtype == kBool && at < bytes.size(); ++at) data[at] = data[at] != 0;
  return copy;
}

TensorBase view_of_storage(const TensorBase& storage, ViewSpec spec) {
  return blaming_the_file([&] {
    // An empty tensor's offset and strides are arbitrary, and must not reach pointer arithmetic.
    if (span_of(spec.sizes, spec.strides) == 0) {
      return allocate_tensor(TensorSpec::contiguous(spec.sizes, spec.dtype), kCPU);
    }
    dense_bytes(spec.sizes, spec.dtype);  // With strides of 0, any sizes fit the storage.
    return make_view(storage, std::move(spec));
  });
}

TensorBase number_as_tensor(const Scalar& number) {
  const TensorBase wrapped = wrap_number(number);
  return make_view(wrapped, ViewSpec::of(wrapped));  // A view does not promote as a number.
}

uint64_t dense_bytes(IntArrayRef sizes, ScalarType dtype) {
  return blaming_the_file(
      [&] { return allocate_tensor(TensorSpec::contiguous(sizes, dtype), kMeta).nbytes(); });
}

void detach_from_file(std::vector<StoredTensor>& tensors, const Bytes& file) {
  std::unordered_map<const detail::StorageImpl*, TensorBase> copies;
  for (auto& [name, tensor] : tensors) {
    const detail::StorageImpl* storage = tensor.impl().storage;
    if (storage->resizable) continue;  // Only borrowed memory cannot grow.
    TensorBase& copy = copies[storage];
    if (!copy.defined()) copy = owned_copy(bytes_of(storage_bytes(tensor)), file.file().get());
    tensor = make_view(copy, ViewSpec::of(tensor));
  }
}

}  // namespace rush::io
