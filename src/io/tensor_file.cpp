#include "io/tensor_file.h"

#include <algorithm>
#include <cctype>
#include <unordered_set>

#include <rushlight/io.h>

#include "core/text.h"
#include "core/utf8.h"
#include "io/npy.h"
#include "io/safetensors.h"
#include "io/shards.h"
#include "io/storage_table.h"
#include "io/torch_save.h"
#include "io/torch_save_writer.h"

namespace rush {
namespace io {
namespace {

// As Hugging Face's libraries long had it.
constexpr uint64_t kUsualShardBytes = 5'000'000'000;

/// The writers take the elements as one run of bytes.
std::vector<StoredTensor> contiguous_tensors(const NamedTensors& tensors) {
  std::vector<StoredTensor> stored;
  std::unordered_set<std::string_view> names;
  for (const auto& [name, tensor] : tensors) {
    if (!tensor.defined()) continue;
    check<ValueError>(names.insert(name).second, "two tensors are named {}", rush::quoted(name));
    check<ValueError>(utf8::is_valid(name), "the name {} is not valid UTF-8", rush::quoted(name));
    stored.push_back({name, ready_to_write(tensor, true)});
  }
  return stored;
}

void write_dict(os::OutputFile& file, const std::vector<StoredTensor>& tensors) {
  SavedValue dict{.kind = SavedValue::Kind::Dict};
  for (const auto& [name, tensor] : tensors) dict.add(name, {.plain = tensor});
  write_torch_save(sink_for(file), dict);
}

void write_tensor_file(const std::string& path, FileKind kind, const NamedTensors& tensors) {
  const std::vector<StoredTensor> stored = contiguous_tensors(tensors);
  if (kind == FileKind::ShardIndex) return write_shards(path, stored, kUsualShardBytes);
  check<ValueError>(kind != FileKind::Npy || stored.size() == 1,
                    "a .npy file holds one tensor, but there are {}. Use .safetensors or .npz",
                    stored.size());
  os::OutputFile file(path);
  if (kind == FileKind::Npy) {
    write_npy(file, stored[0].tensor);
  } else if (kind == FileKind::Npz) {
    write_npz(file, stored);
  } else if (kind == FileKind::TorchSave) {
    write_dict(file, stored);
  } else {
    write_safetensors(file, stored);
  }
  file.commit();
}

NamedTensors as_named(std::vector<StoredTensor> stored) {
  NamedTensors tensors;
  for (auto& [name, tensor] : stored) tensors.emplace_back(std::move(name), std::move(tensor));
  return tensors;
}

NamedTensors read_and_detach(const Bytes& file, FileKind kind) {
  std::vector<StoredTensor> stored = read_tensor_file(file, kind);
  detach_from_file(stored, file);
  return as_named(std::move(stored));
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

FileKind kind_named_by(std::string_view path) {
  std::string lower(path);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (lower.ends_with(".npy")) return FileKind::Npy;
  if (lower.ends_with(".npz")) return FileKind::Npz;
  if (lower.ends_with(".pt") || lower.ends_with(".pth")) return FileKind::TorchSave;
  if (lower.ends_with(kShardIndexSuffix)) return FileKind::ShardIndex;
  return lower.ends_with(".safetensors") ? FileKind::Safetensors : FileKind::Unknown;
}

FileKind kind_to_write(std::string_view path) {
  const FileKind kind = kind_named_by(path);
  check<ValueError>(
      kind != FileKind::Unknown,
      "the name must end in .safetensors, .npz, .npy or .pt, which chooses the format");
  return kind;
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
    const io::FileKind kind = io::identify(file);
    return kind == io::FileKind::ShardIndex ? io::as_named(io::read_shards(path, file))
                                            : io::read_and_detach(file, kind);
  });
}

void save_tensors(const std::string& path, const NamedTensors& tensors) {
  io::in_file(path, [&] { io::write_tensor_file(path, io::kind_to_write(path), tensors); });
}

void save_sharded(const std::string& index_path, const NamedTensors& tensors,
                  uint64_t max_shard_bytes) {
  io::in_file(index_path, [&] {
    check<ValueError>(io::kind_named_by(index_path) == io::FileKind::ShardIndex,
                      "the index's name must end in {}", io::kShardIndexSuffix);
    io::write_shards(index_path, io::contiguous_tensors(tensors), max_shard_bytes);
  });
}

}  // namespace rush
