#include "io/json_text.h"

#include <fmt/core.h>

#include <bit>
#include <cstdint>
#include <optional>

namespace rush::io {
namespace {

/// Consumes one character, or else one byte.
std::optional<uint32_t> take_code_point(std::string_view& text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  const size_t tail = std::countl_one(lead) - 1;
  if (tail < 1 || tail > 3 || tail > text.size()) return std::nullopt;
  uint32_t code = lead & (0x3F >> tail);
  for (const char byte : text.substr(0, tail)) {
    if ((byte & 0xC0) != 0x80) return std::nullopt;
    code = code << 6 | (byte & 0x3F);
  }
  constexpr uint32_t kSmallest[] = {0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xD800 && code < 0xE000;
  if (code < kSmallest[tail - 1] || code > 0x10FFFF || is_surrogate) return std::nullopt;
  text.remove_prefix(tail);
  return code;
}

}  // namespace

std::string json_string(std::string_view text) {
  std::string json = "\"";
  while (!text.empty()) {
    const uint32_t code = take_code_point(text).value_or(0xFFFD);
    if (code == '"' || code == '\\') json += '\\';
    if (code >= ' ' && code <= '~') {
      json += static_cast<char>(code);
    } else if (code < 0x10000) {
      json += fmt::format("\\u{:04x}", code);
    } else {
      const uint32_t above = code - 0x10000;
      json += fmt::format("\\u{:04x}\\u{:04x}", 0xD800 + (above >> 10), 0xDC00 + (above & 0x3FF));
    }
  }
  return json + '"';
}

bool is_valid_utf8(std::string_view text) {
  while (!text.empty()) {
    if (!take_code_point(text)) return false;
  }
  return true;
}

}  // namespace rush::io
