#include "core/text.h"

#include <bit>
#include <cstdint>

#include "core/check.h"

namespace rush {
namespace {

constexpr size_t kLongestQuote = 200;

bool is_harmless(uint32_t code) {
  const bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
  const bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return !control && !reorders && !surrogate && code <= 0x10ffff;
}

// The length of the first character if it is valid UTF-8 and harmless, else 0.
size_t harmless_prefix(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text.front());
  if (lead < 0x80) return is_harmless(lead) ? 1 : 0;
  const size_t length = std::countl_one(lead);
  if (length < 2 || length > 4 || length > text.size()) return 0;
  uint32_t code = lead & (0x7f >> length);
  for (size_t i = 1; i < length; ++i) {
    const auto next = static_cast<uint8_t>(text[i]);
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  constexpr uint32_t kSmallestCode[] = {0, 0, 0x80, 0x800, 0x10000};
  return code >= kSmallestCode[length] && is_harmless(code) ? length : 0;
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
