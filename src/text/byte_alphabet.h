// The two ways in which a vocabulary spells raw bytes.
#pragma once

#include <array>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>

#include "core/check.h"
#include "core/utf8.h"

namespace rush::text {

/// GPT-2's: a byte that prints in Latin-1 stands for itself, and the others count on from U+0100.
struct ByteAlphabet {
  std::array<char16_t, 256> letters{};
  /// -1 where a character is no letter.
  std::array<int16_t, 256 + 68> bytes{};

  constexpr ByteAlphabet() {
    bytes.fill(-1);
    char16_t spare = 0x100;
    for (int16_t byte = 0; byte < 256; ++byte) {
      const bool prints = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
      letters[byte] = prints ? byte : spare++;
      bytes[letters[byte]] = byte;
    }
  }

  std::string spell(std::string_view raw) const {
    std::string text;
    for (const char byte : raw) utf8::append(text, letters[static_cast<uint8_t>(byte)]);
    return text;
  }

  /// Empty if `text` has a character that is no letter.
  std::optional<std::string> read(std::string_view text) const {
    std::string raw;
    while (!text.empty()) {
      const char32_t letter = utf8::take(text);
      if (letter >= bytes.size() || bytes[letter] < 0) return std::nullopt;
      raw += static_cast<char>(bytes[letter]);
    }
    return raw;
  }
};

inline constexpr ByteAlphabet kByteAlphabet;

/// SentencePiece's: "<0x0A>".
inline std::string token_of_byte(char byte) {
  return format_message("<0x{:02X}>", static_cast<uint8_t>(byte) + 0);
}

inline std::optional<char> byte_of_token(std::string_view token) {
  if (token.size() != 6 || !token.starts_with("<0x") || !token.ends_with('>')) return std::nullopt;
  uint8_t byte = 0;
  if (std::from_chars(&token[3], &token[5], byte, 16).ptr != &token[5]) return std::nullopt;
  return static_cast<char>(byte);
}

}  // namespace rush::text
