#include "io/stored_tensor.h"

#include <algorithm>
#include <unordered_map>

#include "core/make_tensor.h"
#include "core/os/mapped_file.h"

namespace rush::io {
namespace {

/// Lets go of the file's pages as it goes, so that a large tensor is never in memory twice.
TensorBase owned_copy(std::string_view content, const os::MappedFile* file) {
  TensorBase copy = allocate_tensor({{static_cast<int64_t>(content.size())}, {1}, kByte}, kCPU);
  for (size_t offset = 0; offset < content.size(); offset += kPagingStep) {
    const std::string_view part = content.substr(offset, kPagingStep);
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
  const size_t part = elementSize(toRealValueType(dtype));
  for (size_t at = 0; swapped && at + part <= bytes.size(); at += part) {
    std::reverse(data + at, data + at + part);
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
  // Only the part of a storage that is used is copied: a saved slice brings its whole base along.
  struct UsedPart {
    int64_t begin = INT64_MAX;
    int64_t end = 0;
    TensorBase copy;
  };
  std::unordered_map<const detail::StorageImpl*, UsedPart> parts;
  for (const auto& [name, tensor] : tensors) {
    UsedPart& part = parts[tensor.impl().storage];
    const int64_t offset = tensor.storage_offset();
    part.begin = std::min(part.begin, offset);
    part.end = std::max(part.end, offset + span_of(tensor.sizes(), tensor.strides()));
  }
  for (auto& [name, tensor] : tensors) {
    if (tensor.impl().storage->resizable) continue;  // Only borrowed memory cannot grow.
    auto& [begin, end, copy] = parts[tensor.impl().storage];
    if (!copy.defined()) {
      const size_t width = tensor.itemsize();  // The views of one storage have one dtype.
      copy =
          owned_copy(bytes_of(storage_bytes(tensor)).substr(begin * width, (end - begin) * width),
                     file.file().get());
    }
    ViewSpec spec = ViewSpec::of(tensor);
    spec.offset -= begin;
    tensor = make_view(copy, std::move(spec));
  }
}

}  // namespace rush::io
