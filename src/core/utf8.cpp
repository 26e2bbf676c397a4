#include "core/utf8.h"

#include <algorithm>
#include <bit>

namespace rush::utf8 {

Character first_beyond_ascii(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text.front());
  if (lead < 0xC2 || lead > 0xF4) return {kReplacement, 1, false};
  const auto length = static_cast<uint8_t>(std::countl_one(lead));
  // The second byte's range rules out overlong forms, surrogates and what lies past U+10FFFF.
  uint8_t lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  uint8_t highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  char32_t code = lead & (0x7F >> length);
  for (uint8_t i = 1; i < length; ++i) {
    const uint8_t next = i < text.size() ? text[i] : 0;
    if (next < lowest || next > highest) return {kReplacement, i, false};
    code = code << 6 | (next & 0x3F);
    lowest = 0x80;
    highest = 0xBF;
  }
  return {code, length, true};
}

size_t length(std::string_view text) {
  return std::count_if(text.begin(), text.end(), starts_a_character);
}

void append(std::string& text, char32_t code) {
  constexpr uint8_t kLeads[] = {0, 0xC0, 0xE0, 0xF0};
  int tail = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  text += static_cast<char>(kLeads[tail] | code >> (6 * tail));
  while (tail-- > 0) text += static_cast<char>(0x80 | (code >> (6 * tail) & 0x3F));
}

bool is_valid(std::string_view text) {
  while (!text.empty()) {
    const Character character = first(text);
    if (!character.is_valid) return false;
    text.remove_prefix(character.length);
  }
  return true;
}

std::string repaired(std::string_view text) {
  if (is_valid(text)) return std::string(text);
  std::string result;
  while (!text.empty()) append(result, take(text));
  return result;
}

}  // namespace rush::utf8
