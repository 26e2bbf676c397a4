#include "io/tensor_file.h"

#include <algorithm>
#include <cctype>
#include <unordered_set>

#include <rushlight/io.h>

#include "core/make_tensor.h"
#include "core/text.h"
#include "io/json_text.h"
#include "io/npy.h"
#include "io/safetensors.h"
#include "io/torch_save.h"
#include "ops/kinds/tensor_kind.h"

namespace rush {
namespace io {
namespace {

/// The writers take the elements as one run of bytes.
TensorBase contiguous_on_cpu(const Tensor& tensor) {
  check<ValueError>(!tensor.is_meta(), "a tensor on the meta device has no data to save");
  check<TypeError>(!tensor.is_nested(), "a nested tensor cannot be saved. Pad it first");
  check<TypeError>(!tensor.is_quantized(), "a quantized tensor cannot be saved. Dequantize it");
  if (tensor.is_cpu() && tensor.is_contiguous() && !is_lazy(tensor)) return tensor;
  return Tensor(allocate_tensor(TensorSpec::contiguous(tensor.sizes(), tensor.dtype()), kCPU))
      .copy_(tensor);
}

void write_tensor_file(const std::string& path, FileKind kind, const NamedTensors& tensors) {
  std::vector<StoredTensor> stored;
  std::unordered_set<std::string_view> names;
  for (const auto& [name, tensor] : tensors) {
    if (!tensor.defined()) continue;
    check<ValueError>(names.insert(name).second, "two tensors are named {}", rush::quoted(name));
    check<ValueError>(is_valid_utf8(name), "the name {} is not valid UTF-8", rush::quoted(name));
    stored.push_back({name, contiguous_on_cpu(tensor)});
  }
  check<ValueError>(kind != FileKind::Npy || stored.size() == 1,
                    "a .npy file holds one tensor, but there are {}. Use .safetensors or .npz",
                    stored.size());
  os::OutputFile file(path);
  if (kind == FileKind::Npy) {
    write_npy(file, stored[0].tensor);
  } else if (kind == FileKind::Npz) {
    write_npz(file, stored);
  } else {
    write_safetensors(file, stored);
  }
  file.commit();
}

NamedTensors read_and_detach(const Bytes& file, FileKind kind) {
  std::vector<StoredTensor> stored = read_tensor_file(file, kind);
  detach_from_file(stored, file);
  NamedTensors tensors;
  for (auto& [name, tensor] : stored) tensors.emplace_back(std::move(name), std::move(tensor));
  return tensors;
}

}  // namespace

std::vector<StoredTensor> read_tensor_file(const Bytes& file, FileKind kind) {
  switch (kind) {
    case FileKind::Npy:
      return {{"", read_npy(file)}};
    case FileKind::Npz:
      return read_npz(ZipReader(file));
    case FileKind::Safetensors:
      return read_safetensors(file);
    case FileKind::TorchSave:
      return read_torch_save(file, SavedContent::PlainData);
    default:
      refuse_as_tensors(kind);
  }
}

FileKind kind_to_write(std::string_view path) {
  std::string lower(path);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (lower.ends_with(".npy")) return FileKind::Npy;
  if (lower.ends_with(".npz")) return FileKind::Npz;
  check<ValueError>(lower.ends_with(".safetensors"),
                    "the name must end in .safetensors, .npz or .npy, which chooses the format");
  return FileKind::Safetensors;
}

}  // namespace io

Tensor load_npy(const std::string& path) {
  return io::in_file(path, [&] {
    const io::Bytes file = io::Bytes::of_file(path);
    const io::FileKind kind = io::identify(file);
    check<FileError>(kind == io::FileKind::Npy || !io::holds_tensors(kind),
                     "this is not a .npy array, but a file of named tensors. Use load_tensors");
    return io::read_and_detach(file, kind)[0].second;
  });
}

void save_npy(const std::string& path, const Tensor& tensor) {
  io::in_file(path, [&] { io::write_tensor_file(path, io::FileKind::Npy, {{"", tensor}}); });
}

NamedTensors load_tensors(const std::string& path) {
  return io::in_file(path, [&] {
    const io::Bytes file = io::Bytes::of_file(path);
    return io::read_and_detach(file, io::identify(file));
  });
}

void save_tensors(const std::string& path, const NamedTensors& tensors) {
  io::in_file(path, [&] { io::write_tensor_file(path, io::kind_to_write(path), tensors); });
}

}  // namespace rush
