#pragma once

#include <string>
#include <string_view>

#include <rushlight/serialize/archive.h>

#include "core/shape.h"
#include "io/pt2.h"
#include "io/shards.h"
#include "io/tensor_file.h"
#include "io/zip_format.h"

namespace rush::testing {

/// Reads both ends of a tensor, so that a sanitizer sees a view that reaches outside.
inline void touch(const TensorBase& tensor) {
  if (!tensor.defined() || tensor.numel() == 0) return;
  const volatile char* bytes = static_cast<const char*>(tensor.data_ptr());
  const int64_t last = span_of(tensor.sizes(), tensor.strides()) * tensor.element_size() - 1;
  [[maybe_unused]] const int sum = bytes[0] + bytes[last];
}

/// Reads a file of any kind from a buffer of exactly its size, and touches every tensor.
inline void read_anything(std::string_view content) {
  const io::Bytes file = io::Bytes::copy_of(content);
  const io::FileKind kind = io::identify(file);
  if (kind == io::FileKind::ShardIndex) {
    io::read_shard_index(file);
    return;
  }
  if (kind == io::FileKind::TorchSave || kind == io::FileKind::TorchScript) {
    serialize::InputArchive archive;
    archive.load_from(content.data(), content.size());
    Variant value;
    for (const std::string& key : archive.keys()) archive.try_read(key, value);
    if (kind == io::FileKind::TorchScript) return;
  }
  if (io::holds_tensors(kind)) {
    for (const io::StoredTensor& stored : io::read_tensor_file(file, kind)) touch(stored.tensor);
    return;
  }
  const ExportedProgram program = read_pt2(file);
  for (const Weight& weight : program.weights) touch(weight.tensor);
  for (const TensorBase& example : program.example_inputs) touch(example);
}

/// A checksum of 0 is not verified, so changes to an archive then reach the parsers behind it.
inline std::string without_checksums(std::string content) {
  constexpr size_t kChecksumOffset = 16;
  for (size_t at = 0;
       (at = content.find(io::zip::kDirectoryHeader, at + 1)) != std::string::npos;) {
    if (at + kChecksumOffset + 4 <= content.size())
      content.replace(at + kChecksumOffset, 4, 4, '\0');
  }
  return content;
}

}  // namespace rush::testing
