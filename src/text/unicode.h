// The properties of characters, as the tokenizers package sees them. All text here is valid UTF-8.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace rush::text {

// clang-format off
/// Unicode's general categories. No text holds a surrogate.
enum class Category : uint8_t {
  Cn, Cc, Cf, Co, Lu, Ll, Lt, Lm, Lo, Mn, Mc, Me, Nd, Nl, No,
  Pc, Pd, Ps, Pe, Pi, Pf, Po, Sm, Sc, Sk, So, Zs, Zl, Zp,
};
// clang-format on
inline constexpr std::string_view kCategoryNames =
    "CnCcCfCoLuLlLtLmLoMnMcMeNdNlNoPcPdPsPePiPfPoSmScSkSoZsZlZp";

/// Each step of the package follows another version of Unicode, so these are not quite the
/// categories that they sound like. tools/unicode/probe.py says which step shows each.
enum Trait : uint16_t {
  kWord = 1 << 0,
  kNumeric = 1 << 1,
  kPunctuation = 1 << 2,
  kMark = 1 << 3,
  kNonspacingMark = 1 << 4,
  kUnprintable = 1 << 5,
  kIdeograph = 1 << 6,
  kGraphemeControl = 1 << 7,
  kGraphemeExtend = 1 << 8,
  kGraphemeSpacingMark = 1 << 9,
  kGraphemePrepend = 1 << 10,
  kPictograph = 1 << 11,
  kConjunctConsonant = 1 << 12,
  kConjunctLinker = 1 << 13,
};

struct Properties {
  Category category;
  uint8_t combining_class;
  uint16_t traits;
};

Properties properties_of(char32_t code);

inline bool has(Trait trait, char32_t code) { return (properties_of(code).traits & trait) != 0; }

inline bool is_space(char32_t code) {
  return (code >= '\t' && code <= '\r') || code == 0x85 ||
         properties_of(code).category >= Category::Zs;
}

std::string_view without_leading_space(std::string_view text);
std::string_view without_trailing_space(std::string_view text);

/// Character by character, so a final sigma is like any other.
std::string lower_case(std::string_view text);

enum class NormalForm : uint8_t { C, D, KC, KD };
std::string in_normal_form(NormalForm form, std::string_view text);

/// The bytes of the first extended grapheme cluster of a text that is not empty.
size_t grapheme_length(std::string_view text);

}  // namespace rush::text
