#include "serialize/archive_access.h"

namespace rush::detail {

const io::SavedValue* ArchiveView::find(const std::string& key) const {
  const auto found = file->index.find({container, key_prefix + key});
  return found == file->index.end() ? nullptr : found->second;
}

ArchiveView ArchiveView::nested(const std::string& key) const {
  ArchiveView view{file, container, key_prefix + key + '.', path + key + '.', load};
  if (const io::SavedValue* value = find(key); value != nullptr && value->is_container()) {
    view.container = value;
    view.key_prefix.clear();
  }
  return view;
}

bool ArchiveView::is_empty() const {
  const auto next = file->index.lower_bound({container, key_prefix});
  return next == file->index.end() || next->first.first != container ||
         !next->first.second.starts_with(key_prefix);
}

NamedTensors ArchiveView::tensors() const {
  NamedTensors found;
  for (auto& [name, tensor] : io::tensors_in(*container, false)) {
    if (name.starts_with(key_prefix))
      found.emplace_back(path + name.substr(key_prefix.size()), tensor);
  }
  return found;
}

void ArchiveView::refuse(const std::string& reason) const {
  fail<FileError>("{}{}{}", file->shown_path, file->shown_path.empty() ? "" : ": ", reason);
}

}  // namespace rush::detail
