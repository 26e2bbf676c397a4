#include "core/text.h"

#include <cstdint>

#include "core/check.h"
#include "core/utf8.h"

namespace rush {
namespace {

constexpr size_t kLongestQuote = 200;

bool is_harmless(uint32_t code) {
  const bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
  const bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return !control && !reorders;
}

// The length of the first character if it is valid UTF-8 and harmless, else 0.
size_t harmless_prefix(std::string_view text) {
  const utf8::Character character = utf8::first(text);
  return character.is_valid && is_harmless(character.code) ? character.length : 0;
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    if (const size_t length = harmless_prefix(text)) {
      safe += text.substr(0, length);
      text.remove_prefix(length);
    } else {
      safe += format_message("\\x{:02x}", static_cast<uint8_t>(text.front()) + 0);
      text.remove_prefix(1);
    }
  }
  return safe;
}

std::string quoted(std::string_view text) {
  const char* end = text.size() > kLongestQuote ? "...\"" : "\"";
  return '"' + escaped(text.substr(0, kLongestQuote)) + end;
}

}  // namespace rush
