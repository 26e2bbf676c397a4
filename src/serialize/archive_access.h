// The insides of archives.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include <rushlight/serialize/archive.h>

#include "io/saved_value.h"

namespace rush::serialize {
class ModuleLoad;
}

namespace rush::detail {

/// What has been written to an `OutputArchive`.
struct ArchiveEntries {
  struct Entry {
    std::string key;
    io::SavedValue value{};
    /// If set, it stands in for `value`. It is shared, so later writes to it count.
    std::shared_ptr<const ArchiveEntries> nested{};
  };

  void put(Entry entry);

  std::vector<Entry> in_order;
  std::unordered_map<std::string, size_t> positions;
};

/// What an `InputArchive` and those nested in it read from.
struct LoadedFile {
  /// Empty unless it came from a path.
  std::string shown_path;
  io::SavedValue root{.kind = io::SavedValue::Kind::Dict};
  /// Each value by its container and its key.
  std::map<std::pair<const io::SavedValue*, std::string_view>, const io::SavedValue*> index;
};

/// The items of one container whose keys start with `key_prefix`.
struct ArchiveView {
  std::shared_ptr<const LoadedFile> file;
  const io::SavedValue* container;
  std::string key_prefix{};
  /// The keys that lead here from the root, each followed by a dot.
  std::string path{};
  /// Alive while a module loads from this view, or from one around it.
  std::weak_ptr<serialize::ModuleLoad> load{};

  /// Null if there is none.
  const io::SavedValue* find(const std::string& key) const;
  /// A view with no items if there is nothing under `key`.
  ArchiveView nested(const std::string& key) const;
  bool is_empty() const;
  /// All tensors at any depth, named from the root.
  NamedTensors tensors() const;
  /// Throws a `FileError` that names the file.
  [[noreturn]] void refuse(const std::string& reason) const;
};

struct ArchiveAccess {
  static ArchiveEntries& entries(serialize::OutputArchive& archive) { return *archive.entries_; }
  static ArchiveView& view(serialize::InputArchive& archive) { return *archive.view_; }
};

}  // namespace rush::detail
