// Sharded safetensors: an index in JSON, which says which file beside it holds each tensor.
#pragma once

#include <span>

#include "io/stored_tensor.h"

namespace rush::io {

inline constexpr std::string_view kShardIndexSuffix = ".safetensors.index.json";

bool is_shard_index(std::string_view file);

struct ShardEntry {
  std::string tensor;
  /// A path that stays within the index's folder.
  std::string shard;
};

std::vector<ShardEntry> read_shard_index(const Bytes& index);

/// `index` is the content of `path`. The tensors come in its order, and own their memory.
std::vector<StoredTensor> read_shards(const std::string& path, const Bytes& index);

/// The shards get names that an earlier index at `path` does not use, and that index is replaced
/// last. So at any moment either the earlier tensors or the new ones are all there.
void write_shards(const std::string& path, std::span<const StoredTensor> tensors,
                  uint64_t max_shard_bytes);

}  // namespace rush::io
