// How tensors, generators and single values are saved.

#include <rushlight/serialize/save.h>

#include "io/file_kind.h"
#include "io/torch_save.h"
#include "io/torch_save_writer.h"
#include "serialize/archive_access.h"
#include "serialize/variant_value.h"

namespace rush {
namespace serialize {

// The keys of tensors are libtorch's.

OutputArchive& operator<<(OutputArchive& archive, const Tensor& tensor) {
  archive.write("0", tensor);
  return archive;
}

InputArchive& operator>>(InputArchive& archive, Tensor& tensor) {
  archive.read("0", tensor);
  return archive;
}

OutputArchive& operator<<(OutputArchive& archive, const std::vector<Tensor>& tensors) {
  for (size_t i = 0; i < tensors.size(); ++i) archive.write(std::to_string(i), tensors[i]);
  return archive;
}

InputArchive& operator>>(InputArchive& archive, std::vector<Tensor>& tensors) {
  const detail::ArchiveView& view = detail::ArchiveAccess::view(archive);
  std::vector<Tensor> read;
  // An archive of something else is an error, not an empty vector.
  for (bool has_next = !view.is_empty(); has_next;) {
    const std::string key = std::to_string(read.size());
    archive.read(key, read.emplace_back());
    has_next = view.find(std::to_string(read.size())) != nullptr;
  }
  tensors.insert(tensors.end(), read.begin(), read.end());
  return archive;
}

// As a lone tensor, so that what Python saved of `torch.get_rng_state()` loads too.
OutputArchive& operator<<(OutputArchive& archive, const Generator& generator) {
  return archive << generator.get_state();
}

InputArchive& operator>>(InputArchive& archive, Generator& generator) {
  Tensor state;
  archive >> state;
  generator.set_state(state);
  return archive;
}

}  // namespace serialize

std::vector<char> pickle_save(const Variant& value) {
  std::vector<char> bytes;
  const auto append = [&](std::string_view part) {
    bytes.insert(bytes.end(), part.begin(), part.end());
  };
  io::write_torch_save(append, serialize::to_saved(value));
  return bytes;
}

Variant pickle_load(const std::vector<char>& bytes) {
  const io::Bytes file = io::Bytes::copy_of({bytes.data(), bytes.size()});
  check<FileError>(io::identify(file) == io::FileKind::TorchSave,
                   "pickle_load: these bytes are not from torch.save or pickle_save");
  io::SavedValue saved = io::read_saved_value(file, io::SavedContent::Checkpoint);
  io::detach_from_file(saved, file);
  Variant value;
  check<FileError>(serialize::read_variant(saved, value),
                   "pickle_load: a dict or a list of mixed values is not one value. Read it with "
                   "InputArchive or load_tensors");
  return value;
}

}  // namespace rush
