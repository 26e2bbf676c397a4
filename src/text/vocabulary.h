#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <rushlight/detail/function_ref.h>

namespace rush::text {

using TokenId = uint32_t;
using TokenIds = std::vector<TokenId>;

/// Tokens and their ids, both ways. Of two entries for one token or one id, the later counts.
class Vocabulary {
 public:
  Vocabulary() = default;
  // One map views the other's keys, which a copy would leave behind.
  Vocabulary(Vocabulary&&) = default;
  Vocabulary& operator=(Vocabulary&&) = default;

  void reserve(size_t count);
  void add(std::string_view token, TokenId id);

  std::optional<TokenId> id_of(std::string_view token) const;
  std::optional<std::string_view> token_of(TokenId id) const;
  /// The ids of "<0x..>" for each byte of `text`, if it has them all.
  std::optional<TokenIds> ids_of_bytes(std::string_view text) const;

  size_t size() const { return tokens_.size(); }
  /// One more than the highest id.
  TokenId end_id() const { return end_id_; }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::unordered_map<std::string, TokenId, Hash, std::equal_to<>> ids_;
  std::unordered_map<TokenId, std::string_view> tokens_;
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
