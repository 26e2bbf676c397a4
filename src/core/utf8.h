#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace rush::utf8 {

inline constexpr char32_t kReplacement = 0xFFFD;

struct Character {
  /// U+FFFD unless it is valid.
  char32_t code;
  /// In bytes. What is not valid has the longest start of a valid character, or else one byte.
  uint8_t length;
  bool is_valid;
};

Character first_beyond_ascii(std::string_view text);

/// `text` must not be empty.
inline Character first(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text.front());
  return lead < 0x80 ? Character{lead, 1, true} : first_beyond_ascii(text);
}

/// Consumes the first character.
inline char32_t take(std::string_view& text) {
  const Character character = first(text);
  text.remove_prefix(character.length);
  return character.code;
}

inline bool starts_a_character(char byte) { return (byte & 0xC0) != 0x80; }

/// The characters of a valid text.
size_t length(std::string_view text);

/// Where the character before `position` starts, in valid text.
inline size_t previous(std::string_view text, size_t position) {
  do --position;
  while (!starts_a_character(text[position]));
  return position;
}

void append(std::string& text, char32_t code);

bool is_valid(std::string_view text);
/// With U+FFFD for each stretch that is not valid, as Unicode recommends.
std::string repaired(std::string_view text);

}  // namespace rush::utf8
