#include "io/json_text.h"

#include <fmt/core.h>

#include <cstdint>

#include "core/utf8.h"

namespace rush::io {

std::string json_string(std::string_view text) {
  std::string json = "\"";
  while (!text.empty()) {
    const uint32_t code = utf8::take(text);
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

}  // namespace rush::io
