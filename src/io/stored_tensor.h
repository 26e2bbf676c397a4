// The passage between bytes in a file and tensors, which all formats share.
#pragma once

#include <bit>
#include <string>
#include <string_view>
#include <vector>

#include "core/tensor_spec.h"
#include "io/bytes.h"
#include "io/error_context.h"

namespace rush::io {

struct StoredTensor {
  std::string name;
  TensorBase tensor;
};

/// A storage whose elements are `content`. That is borrowed without being touched, unless it is
/// misaligned, in the other byte order, or of bools, which must be 0 or 1.
TensorBase storage_of(const Bytes& content, ScalarType dtype,
                      std::endian order = std::endian::little);

/// Throws FileError unless every element lies within the storage.
TensorBase view_of_storage(const TensorBase& storage, ViewSpec spec);

/// A plain 0-d tensor: bool, int64 or float64.
TensorBase number_as_tensor(const Scalar& number);

/// The bytes that a dense tensor takes. Throws on negative sizes and on overflow.
uint64_t dense_bytes(IntArrayRef sizes, ScalarType dtype);

/// Replaces tensors that view `file` by ones with memory of their own, so that the file may change.
/// Tensors that shared a storage still do.
void detach_from_file(std::vector<StoredTensor>& tensors, const Bytes& file);

/// The elements of a contiguous CPU tensor.
inline std::string_view bytes_of(const TensorBase& tensor) {
  return {static_cast<const char*>(tensor.data_ptr()), tensor.nbytes()};
}

}  // namespace rush::io
