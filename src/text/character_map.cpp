#include "text/character_map.h"

#include "core/check.h"
#include "core/utf8.h"
#include "io/bytes.h"
#include "text/unicode.h"

namespace rush::text {
namespace {

// The tokenizers package looks up a cluster of up to this many bytes as a whole, and the characters
// of any other one by one.
constexpr size_t kLongestCluster = 5;

constexpr uint32_t kValueBit = 1U << 31;
uint32_t label_of(uint32_t unit) { return unit & (kValueBit | 0xFF); }
bool ends_a_key(uint32_t unit) { return (unit & 0x100) != 0; }
uint32_t offset_of(uint32_t unit) { return (unit >> 10) << ((unit & 0x200) != 0 ? 8 : 0); }

void check_intact(bool condition) {
  check<FileError>(condition, "the tokenizer's \"precompiled_charsmap\" is damaged");
}

std::string from_base64(std::string_view text) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  uint32_t bits = 0;
  int count = 0;
  for (const char digit : text.substr(0, text.find_last_not_of('=') + 1)) {
    const size_t value = kDigits.find(digit);
    check_intact(value < kDigits.size());
    bits = bits << 6 | value;
    count += 6;
    if (count >= 8) bytes += static_cast<char>(bits >> (count -= 8));
  }
  return bytes;
}

}  // namespace

CharacterMap::CharacterMap(std::string_view encoded) {
  const std::string bytes = from_base64(encoded);
  check_intact(bytes.size() >= sizeof(uint32_t));
  io::ByteReader reader(bytes);
  const size_t units = reader.read<uint32_t>() / sizeof(uint32_t);
  check_intact(units > 0 && units * sizeof(uint32_t) <= reader.remaining());
  trie_.resize(units);
  for (uint32_t& unit : trie_) unit = reader.read<uint32_t>();
  replacements_ = reader.take(reader.remaining());
  check_intact(utf8::is_valid(replacements_));
}

std::optional<std::string_view> CharacterMap::replacement_for_shortest_prefix(
    std::string_view text) const {
  size_t node = offset_of(trie_[0]);
  for (const uint8_t byte : text) {
    node ^= byte;
    if (byte == 0 || node >= trie_.size() || label_of(trie_[node]) != byte) break;
    const uint32_t unit = trie_[node];
    node ^= offset_of(unit);
    if (!ends_a_key(unit)) continue;
    check_intact(node < trie_.size());
    const size_t start = trie_[node] & ~kValueBit;
    check_intact(start < replacements_.size() && utf8::is_valid(replacements_.c_str() + start));
    return replacements_.c_str() + start;
  }
  return std::nullopt;
}

std::string CharacterMap::operator()(std::string_view text) const {
  std::string result;
  while (!text.empty()) {
    std::string_view cluster = text.substr(0, grapheme_length(text));
    text.remove_prefix(cluster.size());
    if (cluster.size() <= kLongestCluster) {
      if (const auto replacement = replacement_for_shortest_prefix(cluster)) {
        result += *replacement;
        continue;
      }
    }
    while (!cluster.empty()) {
      const std::string_view character = cluster.substr(0, utf8::first(cluster).length);
      result += replacement_for_shortest_prefix(character).value_or(character);
      cluster.remove_prefix(character.size());
    }
  }
  return result;
}

}  // namespace rush::text
