#include "text/vocabulary.h"

#include <algorithm>
#include <numeric>

#include "text/byte_alphabet.h"

namespace rush::text {

void Vocabulary::add(std::string_view token, TokenId id) {
  check<FileError>(id != kNoToken, "the file is inconsistent: its ids are too large");
  const Entry entry{static_cast<uint32_t>(spellings_.size()), static_cast<uint32_t>(token.size()),
                    id};
  spellings_ += token;
  size_ += id_of(token) ? 0 : 1;
  by_token_.assign(
      std::hash<std::string_view>()(token),
      [&](const Entry& other) { return token_in(other) == token; }, entry);
  by_id_.assign(id, [&](const Entry& other) { return other.id == id; }, entry);
  end_id_ = std::max(end_id_, id + 1);
}

std::optional<TokenId> Vocabulary::id_of(std::string_view token) const {
  const Entry& found = by_token_.find(std::hash<std::string_view>()(token),
                                      [&](const Entry& entry) { return token_in(entry) == token; });
  return found.is_empty() ? std::nullopt : std::optional(found.id);
}

std::optional<std::string_view> Vocabulary::token_of(TokenId id) const {
  const Entry& found = by_id_.find(id, [&](const Entry& entry) { return entry.id == id; });
  return found.is_empty() ? std::nullopt : std::optional(token_in(found));
}

std::optional<TokenIds> Vocabulary::ids_of_bytes(std::string_view text) const {
  TokenIds ids;
  for (const char byte : text) {
    const std::optional<TokenId> id = id_of(token_of_byte(byte));
    if (!id) return std::nullopt;
    ids.push_back(*id);
  }
  return ids;
}

PrefixIndex::PrefixIndex(std::vector<Entry> entries) {
  std::stable_sort(entries.begin(), entries.end(),
                   [](const Entry& a, const Entry& b) { return a.text < b.text; });
  for (size_t i = 0; i < entries.size(); ++i) {
    const std::string& text = entries[i].text;
    if (text.empty() || (i + 1 < entries.size() && entries[i + 1].text == text)) continue;
    ++starts_[static_cast<uint8_t>(text.front()) + 1];
    sorted_.push_back(std::move(entries[i]));
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
}

void PrefixIndex::for_each_prefix(std::string_view text,
                                  detail::FunctionRef<void(const Entry&)> visit) const {
  if (text.empty()) return;
  const auto lead = static_cast<uint8_t>(text.front());
  const Entry* first = sorted_.data() + starts_[lead];
  const Entry* last = sorted_.data() + starts_[lead + 1];
  // The entries in the range share `length` bytes with the text, and the shortest comes first.
  for (size_t length = 1; first != last; ++length) {
    if (first->text.size() == length) visit(*first++);
    if (length == text.size()) return;
    const auto byte = static_cast<uint8_t>(text[length]);
    const auto byte_of = [&](const Entry& entry) {
      return static_cast<uint8_t>(entry.text[length]);
    };
    first = std::partition_point(first, last,
                                 [&](const Entry& entry) { return byte_of(entry) < byte; });
    last = std::partition_point(first, last,
                                [&](const Entry& entry) { return byte_of(entry) == byte; });
  }
}

const PrefixIndex::Entry* PrefixIndex::longest_prefix(std::string_view text) const {
  const Entry* longest = nullptr;
  for_each_prefix(text, [&](const Entry& entry) { longest = &entry; });
  return longest;
}

}  // namespace rush::text
