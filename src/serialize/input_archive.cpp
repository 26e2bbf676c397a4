#include <istream>

#include <rushlight/autograd/grad_mode.h>

#include "io/shards.h"
#include "io/tensor_file.h"
#include "io/torch_save.h"
#include "runtime/input_checks.h"
#include "serialize/archive_access.h"
#include "serialize/module_load.h"
#include "serialize/variant_value.h"

namespace rush::serialize {
namespace {

using detail::ArchiveView;
using detail::LoadedFile;
using io::SavedValue;

SavedValue dict_of(const std::vector<io::StoredTensor>& tensors) {
  if (tensors.size() == 1 && tensors[0].name.empty()) return {.plain = tensors[0].tensor};
  SavedValue dict{.kind = SavedValue::Kind::Dict};
  for (const auto& [name, tensor] : tensors) dict.add(name, {.plain = tensor});
  return dict;
}

/// `path` is empty for bytes that come from elsewhere.
SavedValue read_root(const io::Bytes& bytes, const std::string& path) {
  const io::FileKind kind = io::identify(bytes);
  if (kind == io::FileKind::ShardIndex && !path.empty())
    return dict_of(io::read_shards(path, bytes));
  SavedValue root = kind == io::FileKind::TorchSave || kind == io::FileKind::TorchScript
                        ? io::read_saved_value(bytes, io::SavedContent::Checkpoint)
                        : dict_of(io::read_tensor_file(bytes, kind));
  io::detach_from_file(root, bytes);
  return root;
}

std::shared_ptr<ArchiveView> view_of(const io::Bytes& bytes, const std::string& path,
                                     std::optional<Device> device) {
  const auto file = std::make_shared<LoadedFile>();
  file->shown_path = escaped(path);
  SavedValue root = read_root(bytes, path);
  if (root.is_container()) {
    file->root = std::move(root);
  } else {
    file->root.append(std::move(root));  // Where `<<` puts a lone tensor.
  }
  io::for_each_value(file->root, [&](SavedValue& value) {
    if (device && value.plain.is_tensor())
      value.plain = Tensor(value.plain.to_tensor()).to(*device);
    for (const SavedValue& item : value.items) file->index[{&value, item.key}] = &item;
  });
  return std::make_shared<ArchiveView>(ArchiveView{file, &file->root});
}

std::string describe_kind(const SavedValue& value) {
  if (value.kind == SavedValue::Kind::Foreign) {
    return format_message("a Python object, {}, and code in a file is never run",
                          quoted(value.plain.to_string()));
  }
  if (value.is_container()) return value.kind == SavedValue::Kind::Dict ? "a dict" : "a list";
  return format_message("of the type {}", value.plain.kind());
}

[[noreturn]] void refuse_key(InputArchive& archive, const std::string& key, const char* wanted) {
  const ArchiveView& view = detail::ArchiveAccess::view(archive);
  const std::string name = rush::quoted(view.path + key);
  if (const SavedValue* value = view.find(key)) {
    view.refuse(
        format_message("expected {} under {}, but it is {}", wanted, name, describe_kind(*value)));
  }
  constexpr size_t kMostShown = 20;
  std::vector<std::string> keys = archive.keys();
  const bool has_more = keys.size() > kMostShown;
  if (has_more) keys.resize(kMostShown);
  view.refuse(format_message("expected {} under {}, but there is no such key. The archive has {}{}",
                             wanted, name, list_names(keys), has_more ? ", ..." : ""));
}

// A module's own `load` may read further tensors, which are then not unexpected.
void note_read(const ArchiveView& view, const std::string& key) {
  if (const auto load = view.load.lock()) load->note_read(view.path + key);
}

}  // namespace

InputArchive::InputArchive() {
  const auto file = std::make_shared<const LoadedFile>();
  view_ = std::make_shared<ArchiveView>(ArchiveView{file, &file->root});
}

bool InputArchive::try_read(const std::string& key, Variant& value) {
  const SavedValue* saved = view_->find(key);
  if (saved == nullptr || !read_variant(*saved, value)) return false;
  note_read(*view_, key);
  for (const SavedValue& item : saved->items) note_read(*view_, key + '.' + item.key);
  return true;
}

bool InputArchive::try_read(const std::string& key, Tensor& tensor, bool /*is_buffer*/) {
  const SavedValue* saved = view_->find(key);
  if (saved == nullptr || !saved->plain.is_tensor()) return false;
  if (tensor.defined()) {
    const NoGradGuard no_grad;
    tensor.set_data(Tensor(saved->plain.to_tensor()).to(tensor.device()));
  } else {
    tensor = to_tensor(*saved);
  }
  note_read(*view_, key);
  return true;
}

bool InputArchive::try_read(const std::string& key, InputArchive& archive) {
  ArchiveView nested = view_->nested(key);
  if (nested.container == view_->container && nested.is_empty()) return false;
  archive.view_ = std::make_shared<ArchiveView>(std::move(nested));
  return true;
}

void InputArchive::read(const std::string& key, Variant& value) {
  if (!try_read(key, value)) refuse_key(*this, key, "a plain value");
}

void InputArchive::read(const std::string& key, Tensor& tensor, bool is_buffer) {
  if (try_read(key, tensor, is_buffer)) return;
  // An undefined tensor is saved as None.
  const SavedValue* saved = view_->find(key);
  if (saved == nullptr || saved->is_container() || !saved->plain.is_none()) {
    refuse_key(*this, key, "a tensor");
  }
  tensor = Tensor();
}

void InputArchive::read(const std::string& key, InputArchive& archive) {
  if (!try_read(key, archive)) refuse_key(*this, key, "an archive");
}

std::vector<std::string> InputArchive::keys() {
  const std::string& prefix = view_->key_prefix;
  std::vector<std::string> keys;
  for (const SavedValue& item : view_->container->items) {
    if (item.key.starts_with(prefix)) keys.push_back(item.key.substr(prefix.size()));
  }
  return keys;
}

void InputArchive::load_from(const std::string& path, std::optional<Device> device) {
  view_ = io::in_file(path, [&] { return view_of(io::Bytes::of_file(path), path, device); });
}

void InputArchive::load_from(std::istream& stream, std::optional<Device> device) {
  check<FileError>(!stream.fail(),
                   "the archive cannot be read: its stream has failed, or never opened");
  stream.rdbuf()->pubseekpos(0, std::ios::in);  // As in libtorch, the whole stream is the archive.
  constexpr std::streamsize kStep = 1 << 16;
  std::string bytes;
  for (std::streamsize count = kStep; count == kStep;) {
    const size_t size = bytes.size();
    bytes.resize(size + kStep);
    count = stream.rdbuf()->sgetn(bytes.data() + size, kStep);
    bytes.resize(size + count);
  }
  load_from(bytes.data(), bytes.size(), device);
}

void InputArchive::load_from(const char* data, size_t size, std::optional<Device> device) {
  view_ = view_of(io::Bytes::copy_of({data, size}), "", device);
}

void InputArchive::load_from(const std::function<size_t(uint64_t, void*, size_t)>& read_bytes,
                             const std::function<size_t()>& total_size,
                             std::optional<Device> device) {
  char* data = nullptr;
  const io::Bytes bytes = io::Bytes::allocate(total_size(), data);
  for (size_t done = 0; done < bytes.size();) {
    const size_t count = read_bytes(done, data + done, bytes.size() - done);
    check<FileError>(count > 0, "the archive cannot be read: it ends after {} of {} bytes", done,
                     bytes.size());
    done += count;
  }
  view_ = view_of(bytes, "", device);
}

}  // namespace rush::serialize
