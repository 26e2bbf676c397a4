#include <ostream>

#include <rushlight/io.h>

#include "core/limit_checks.h"
#include "io/tensor_file.h"
#include "io/torch_save_writer.h"
#include "serialize/archive_access.h"
#include "serialize/variant_value.h"

namespace rush {

void detail::ArchiveEntries::put(Entry entry) {
  const auto [position, is_new] = positions.try_emplace(entry.key, in_order.size());
  if (is_new) in_order.emplace_back();
  in_order[position->second] = std::move(entry);
}

namespace serialize {
namespace {

using detail::ArchiveEntries;
using io::SavedValue;

SavedValue to_dict(const ArchiveEntries& entries, int depth = 1) {
  // One level is left for the items of a list.
  check_limit<ValueError>(Limit::Nesting, depth + 1,
                          "archives hold one another, or are nested too deep");
  SavedValue dict{.kind = SavedValue::Kind::Dict};
  for (const auto& [key, value, nested] : entries.in_order) {
    dict.add(key, nested ? to_dict(*nested, depth + 1) : value);
  }
  return dict;
}

NamedTensors only_tensors(const SavedValue& dict) {
  io::for_each_value(dict, [](const SavedValue& value) {
    check<TypeError>(value.plain.is_tensor() || value.plain.is_none(),
                     "safetensors holds only tensors, but {} is {}. End the name in .pt instead",
                     rush::quoted(value.key), value.plain);
  });
  NamedTensors tensors;
  for (auto& [name, tensor] : io::tensors_in(dict, false)) tensors.emplace_back(name, tensor);
  return tensors;
}

}  // namespace

OutputArchive::OutputArchive() : entries_(std::make_shared<ArchiveEntries>()) {}

void OutputArchive::write(const std::string& key, const Variant& value) {
  entries_->put({key, to_saved(value)});
}

void OutputArchive::write(const std::string& key, const Tensor& tensor, bool /*is_buffer*/) {
  write(key, Variant(tensor));
}

void OutputArchive::write(const std::string& key, OutputArchive& nested_archive) {
  check<ValueError>(nested_archive.entries_ != entries_, "an archive cannot hold itself");
  entries_->put({.key = key, .nested = nested_archive.entries_});
}

void OutputArchive::save_to(const std::string& path) {
  const SavedValue dict = to_dict(*entries_);
  const io::FileKind kind = io::kind_named_by(path);
  if (kind == io::FileKind::Safetensors || kind == io::FileKind::ShardIndex) {
    return save_tensors(path, io::in_file(path, [&] { return only_tensors(dict); }));
  }
  io::in_file(path, [&] {
    os::OutputFile file(path);
    io::write_torch_save(io::sink_for(file), dict);
    file.commit();
  });
}

void OutputArchive::save_to(std::ostream& stream) {
  save_to([&](const void* bytes, size_t size) {
    return stream.write(static_cast<const char*>(bytes), static_cast<std::streamsize>(size)) ? size
                                                                                             : 0;
  });
  check<FileError>(stream.flush().good(), "the archive cannot be written: its stream failed");
}

void OutputArchive::save_to(const std::function<size_t(const void*, size_t)>& write_bytes) {
  const auto write_all = [&](std::string_view bytes) {
    while (!bytes.empty()) {
      const size_t taken = write_bytes(bytes.data(), bytes.size());
      check<FileError>(taken > 0 && taken <= bytes.size(),
                       "the archive cannot be written: its destination took {} of {} bytes", taken,
                       bytes.size());
      bytes.remove_prefix(taken);
    }
  };
  io::write_torch_save(write_all, to_dict(*entries_));
}

}  // namespace serialize
}  // namespace rush
