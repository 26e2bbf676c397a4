#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

/// The text with U+FFFD in place of whatever a terminal might obey: control characters other than
/// newline and tab, marks that reorder text, and stray bytes.
inline std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const auto lead = static_cast<uint8_t>(text.front());
    const size_t wanted = std::max(1, std::countl_one(lead));
    size_t length = 1;
    char32_t code = lead < 0x80 ? lead : lead & (0x7F >> wanted);
    for (; length < std::min(wanted, text.size()) && (text[length] & 0xC0) == 0x80; ++length) {
      code = code << 6 | (text[length] & 0x3F);
    }
    const bool is_plain = lead < 0x80
                              ? (code >= ' ' && code != 0x7F) || code == '\n' || code == '\t'
                              : length == wanted && code >= 0xA0;
    const bool reorders = (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    safe += is_plain && !reorders ? text.substr(0, length) : "\uFFFD";
    text.remove_prefix(length);
  }
  return safe;
}
