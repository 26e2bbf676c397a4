#include "io/shards.h"

#include <algorithm>
#include <cstdio>
#include <map>
#include <set>

#include "core/os/folder.h"
#include "core/utf8.h"
#include "io/json.h"
#include "io/json_text.h"
#include "io/safetensors.h"
#include "io/tensor_file.h"

namespace rush::io {
namespace {

bool stays_in_folder(const std::string& name) {
  return !name.empty() && name[0] != '/' && name.find('\0') == std::string::npos &&
         name.find('\\') == std::string::npos &&
         ("/" + name + "/").find("/../") == std::string::npos;
}

std::map<std::string, TensorBase> read_shard(const std::string& path) {
  const Bytes file = Bytes::of_file(path);
  const FileKind kind = identify(file);
  if (!holds_tensors(kind)) refuse_as_tensors(kind);
  std::vector<StoredTensor> stored = read_tensor_file(file, kind);
  detach_from_file(stored, file);
  std::map<std::string, TensorBase> tensors;
  for (auto& [name, tensor] : stored) tensors.emplace(std::move(name), std::move(tensor));
  return tensors;
}

/// Empty if there is no such index.
std::set<std::string> shards_in_use(const std::string& path) try {
  std::set<std::string> names;
  for (const ShardEntry& entry : read_shard_index(Bytes::of_file(path))) names.insert(entry.shard);
  return names;
} catch (const FileError&) {
  return {};
}

std::vector<std::span<const StoredTensor>> split(std::span<const StoredTensor> tensors,
                                                 uint64_t max_bytes) {
  std::vector<std::span<const StoredTensor>> shards;
  while (!tensors.empty()) {
    size_t count = 1;
    for (uint64_t bytes = tensors[0].tensor.nbytes(); count < tensors.size(); ++count) {
      bytes += tensors[count].tensor.nbytes();
      if (bytes > max_bytes) break;
    }
    shards.push_back(tensors.first(count));
    tensors = tensors.subspan(count);
  }
  return shards;
}

/// The usual names, "model-00001-of-00003.safetensors", unless one of them is `taken`.
std::vector<std::string> free_names(const std::string& stem, size_t count,
                                    const std::set<std::string>& taken) {
  for (int round = 1;; ++round) {
    const std::string mark = round == 1 ? "" : fmt::format(".{}", round);
    std::vector<std::string> names;
    for (size_t i = 1; i <= count; ++i) {
      names.push_back(fmt::format("{}-{:05}-of-{:05}{}.safetensors", stem, i, count, mark));
    }
    const auto is_taken = [&](const std::string& name) { return taken.contains(name); };
    if (std::none_of(names.begin(), names.end(), is_taken)) return names;
  }
}

std::string index_text(const std::vector<std::span<const StoredTensor>>& shards,
                       const std::vector<std::string>& names) {
  std::string entries;
  uint64_t total = 0;
  for (size_t i = 0; i < shards.size(); ++i) {
    for (const auto& [name, tensor] : shards[i]) {
      entries += fmt::format("{}\n    {}: {}", entries.empty() ? "" : ",", json_string(name),
                             json_string(names[i]));
      total += tensor.nbytes();
    }
  }
  return fmt::format(
      "{{\n  \"metadata\": {{\"total_size\": {}}},\n  \"weight_map\": {{{}\n  }}\n}}\n", total,
      entries);
}

}  // namespace

bool is_shard_index(std::string_view file) {
  constexpr size_t kSearched = 1 << 20;
  const std::string_view start = file.substr(0, 64);
  const size_t first = start.find_first_not_of("\xEF\xBB\xBF \t\r\n");
  // The length that a safetensors file starts with may look like a brace, but has zeros too.
  return first != std::string_view::npos && start[first] == '{' &&
         start.find('\0') == std::string_view::npos &&
         file.substr(0, kSearched).find("\"weight_map\"") != std::string_view::npos;
}

std::vector<ShardEntry> read_shard_index(const Bytes& index) {
  const JsonDocument document(index.view(), "index");
  std::vector<ShardEntry> entries;
  std::set<std::string_view> names;
  for (const Json& member : document.root()["weight_map"].members()) {
    check<FileError>(names.insert(member.key()).second, "the index lists {} twice",
                     quoted(member.key()));
    const std::string shard(member.string());
    check<FileError>(stays_in_folder(shard),
                     "the index names the shard {}, but shards must lie in its own folder",
                     rush::quoted(shard));
    entries.push_back({std::string(member.key()), shard});
  }
  return entries;
}

std::vector<StoredTensor> read_shards(const std::string& path, const Bytes& index) {
  std::map<std::string, std::map<std::string, TensorBase>> shards;
  std::vector<StoredTensor> tensors;
  for (const ShardEntry& entry : read_shard_index(index)) {
    in_part("shard", entry.shard, [&] {
      const auto [shard, is_new] = shards.try_emplace(entry.shard);
      if (is_new) shard->second = read_shard(os::folder_of(path) + entry.shard);
      const auto found = shard->second.find(entry.tensor);
      check<FileError>(found != shard->second.end(),
                       "it lacks {}, so it does not belong to this index. Copy or download all "
                       "the files again",
                       rush::quoted(entry.tensor));
      tensors.push_back({entry.tensor, found->second});
    });
  }
  return tensors;
}

void write_shards(const std::string& path, std::span<const StoredTensor> tensors,
                  uint64_t max_shard_bytes) {
  const std::string folder = os::folder_of(path);
  const std::string stem =
      path.substr(folder.size(), path.size() - folder.size() - kShardIndexSuffix.size());
  check<ValueError>(utf8::is_valid(stem) && stays_in_folder(stem + "-"),
                    "an index cannot name shards after this file. Choose a plainer name");
  const std::set<std::string> earlier = shards_in_use(path);
  const std::vector<std::span<const StoredTensor>> shards = split(tensors, max_shard_bytes);
  const std::vector<std::string> names = free_names(stem, shards.size(), earlier);

  os::OutputFile index(path);
  index.write(index_text(shards, names));
  size_t written = 0;
  try {
    for (; written < shards.size(); ++written) {
      in_part("shard", names[written], [&] {
        os::OutputFile file(folder + names[written]);
        write_safetensors(file, shards[written]);
        file.commit();
      });
    }
    index.commit();
  } catch (...) {
    for (size_t i = 0; i < written; ++i) std::remove((folder + names[i]).c_str());
    throw;
  }
  // Any other file that the earlier index named may be somebody else's too.
  for (const std::string& name : earlier) {
    if (name.starts_with(stem + "-0") && name.ends_with(".safetensors") &&
        name.find('/') == std::string::npos) {
      std::remove((folder + name).c_str());
    }
  }
}

}  // namespace rush::io
