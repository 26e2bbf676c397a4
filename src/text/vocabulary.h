#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <rushlight/detail/function_ref.h>

#include "text/flat_table.h"

namespace rush::text {

using TokenId = uint32_t;
inline constexpr TokenId kNoToken = UINT32_MAX;
using TokenIds = std::vector<TokenId>;

/// Tokens and their ids, both ways. Of two entries for one token or one id, the later counts.
class Vocabulary {
 public:
  /// No more than `capacity` may be added.
  explicit Vocabulary(size_t capacity = 0) : by_token_(capacity), by_id_(capacity) {}

  void add(std::string_view token, TokenId id);

  std::optional<TokenId> id_of(std::string_view token) const;
  std::optional<std::string_view> token_of(TokenId id) const;
  /// The ids of "<0x..>" for each byte of `text`, if it has them all.
  std::optional<TokenIds> ids_of_bytes(std::string_view text) const;

  /// How many different tokens it has.
  size_t size() const { return size_; }
  /// One more than the highest id.
  TokenId end_id() const { return end_id_; }

 private:
  struct Entry {
    /// In `spellings_`. A JSON document has less than 4 GB.
    uint32_t begin = 0;
    uint32_t length = 0;
    TokenId id = kNoToken;

    bool is_empty() const { return id == kNoToken; }
  };

  std::string_view token_in(const Entry& entry) const {
    return {spellings_.data() + entry.begin, entry.length};
  }

  std::string spellings_;
  FlatTable<Entry> by_token_;
  FlatTable<Entry> by_id_;
  size_t size_ = 0;
  TokenId end_id_ = 0;
};

/// Finds the entries that a text starts with, in time that grows with the longest of those.
class PrefixIndex {
 public:
  struct Entry {
    std::string text;
    uint32_t value;
  };

  PrefixIndex() = default;
  /// Empty texts are left out. Of equal ones, the later counts.
  explicit PrefixIndex(std::vector<Entry> entries);

  /// Shortest first.
  void for_each_prefix(std::string_view text, detail::FunctionRef<void(const Entry&)> visit) const;
  /// Null if there is none.
  const Entry* longest_prefix(std::string_view text) const;

 private:
  std::vector<Entry> sorted_;
  /// Where the entries start whose first byte is at least the index.
  std::vector<uint32_t> starts_ = std::vector<uint32_t>(257);
};

}  // namespace rush::text
