#include "text/unicode.h"

#include <algorithm>
#include <array>
#include <optional>

#include "core/utf8.h"

namespace rush::text {
namespace {

/// It lasts until the next one.
struct Run {
  char32_t first;
  Properties properties;
};

struct LowerCase {
  char32_t code;
  char32_t lower;
};

struct Decomposition {
  char32_t code;
  uint16_t first_part;
  uint8_t part_count;
  bool is_canonical;
};

struct Composition {
  char32_t code;
  char32_t next;
  char32_t composed;
};

// Sorted arrays of those, which tools/unicode/tables.py writes.
#include "unicode_tables.inc"

constexpr Properties look_up(char32_t code) {
  const auto is_before = [](char32_t wanted, const Run& run) { return wanted < run.first; };
  return std::upper_bound(std::begin(kRuns), std::end(kRuns), code, is_before)[-1].properties;
}

constexpr auto kLatin1 = [] {
  std::array<Properties, 256> table{};
  for (char32_t code = 0; code < table.size(); ++code) table[code] = look_up(code);
  return table;
}();

/// The first row for `code`, or null.
template <class Row, size_t kSize>
const Row* find_row(const Row (&table)[kSize], char32_t code) {
  const Row* row =
      std::lower_bound(table, table + kSize, code,
                       [](const Row& each, char32_t wanted) { return each.code < wanted; });
  return row != table + kSize && row->code == code ? row : nullptr;
}

struct CodeRange {
  char32_t first;
  char32_t count;

  bool holds(char32_t code) const { return code - first < count; }
};

// A Hangul syllable is a leading consonant, a vowel and perhaps a final consonant, by arithmetic.
constexpr CodeRange kLeads{0x1100, 19};
constexpr CodeRange kVowels{0x1161, 21};
constexpr CodeRange kFinals{0x11A8, 27};
constexpr char32_t kEndings = kFinals.count + 1;
constexpr CodeRange kSyllables{0xAC00, kLeads.count* kVowels.count* kEndings};

char32_t ending_of(char32_t syllable) { return (syllable - kSyllables.first) % kEndings; }

uint8_t combining_class(char32_t code) { return properties_of(code).combining_class; }

void decompose(char32_t code, bool is_canonical, std::u32string& result) {
  if (kSyllables.holds(code)) {
    const char32_t start = (code - kSyllables.first) / kEndings;
    result += kLeads.first + start / kVowels.count;
    result += kVowels.first + start % kVowels.count;
    if (ending_of(code) != 0) result += kFinals.first + ending_of(code) - 1;
    return;
  }
  const Decomposition* row = find_row(kDecompositions, code);
  if (row == nullptr || (is_canonical && !row->is_canonical)) {
    result += code;
    return;
  }
  for (int i = 0; i < row->part_count; ++i) {
    decompose(kDecomposedParts[row->first_part + i], is_canonical, result);
  }
}

void order_marks(std::u32string& text) {
  const auto is_starter = [](char32_t code) { return combining_class(code) == 0; };
  const auto by_class = [](char32_t a, char32_t b) {
    return combining_class(a) < combining_class(b);
  };
  for (auto end = text.begin(); end != text.end();) {
    const auto begin = std::find_if_not(end, text.end(), is_starter);
    end = std::find_if(begin, text.end(), is_starter);
    if (end - begin > 1) std::stable_sort(begin, end, by_class);
  }
}

std::optional<char32_t> composed(char32_t code, char32_t next) {
  if (kLeads.holds(code) && kVowels.holds(next)) {
    return kSyllables.first +
           ((code - kLeads.first) * kVowels.count + next - kVowels.first) * kEndings;
  }
  if (kSyllables.holds(code) && ending_of(code) == 0 && kFinals.holds(next)) {
    return code + next - kFinals.first + 1;
  }
  const Composition* row = find_row(kCompositions, code);
  for (; row != nullptr && row != std::end(kCompositions) && row->code == code; ++row) {
    if (row->next == next) return row->composed;
  }
  return std::nullopt;
}

std::u32string compose(const std::u32string& text) {
  std::u32string result;
  std::optional<size_t> starter;
  for (const char32_t code : text) {
    const uint8_t order = combining_class(code);
    if (starter && (*starter + 1 == result.size() || combining_class(result.back()) < order)) {
      if (const std::optional<char32_t> both = composed(result[*starter], code)) {
        result[*starter] = *both;
        continue;
      }
    }
    if (order == 0) starter = result.size();
    result += code;
  }
  return result;
}

// Clusters also take the letters of old Korean, and some vowels of Kirat Rai.
bool is_lead(char32_t code) {
  return CodeRange{0x1100, 96}.holds(code) || CodeRange{0xA960, 29}.holds(code);
}
bool is_final(char32_t code) {
  return CodeRange{0x11A8, 88}.holds(code) || CodeRange{0xD7CB, 49}.holds(code);
}
bool is_vowel(char32_t code) {
  return CodeRange{0x1160, 72}.holds(code) || CodeRange{0xD7B0, 23}.holds(code) ||
         code == 0x16D63 || CodeRange{0x16D67, 4}.holds(code);
}

bool continues_syllable(char32_t last, char32_t next) {
  if (is_lead(last)) return is_lead(next) || is_vowel(next) || kSyllables.holds(next);
  if (is_vowel(last) || (kSyllables.holds(last) && ending_of(last) == 0)) {
    return is_vowel(next) || is_final(next);
  }
  return (is_final(last) || kSyllables.holds(last)) && is_final(next);
}

/// The end of a grapheme cluster so far, as the rules of Unicode's annex 29 need it.
struct ClusterEnd {
  static constexpr CodeRange kFlagLetters{0x1F1E6, 26};
  static constexpr char32_t kNonJoiner = 0x200C;
  static constexpr char32_t kJoiner = 0x200D;

  char32_t last = 0;
  /// The last character that does not extend another, and what followed it.
  char32_t base = 0;
  bool has_linker = false;
  bool has_non_joiner = false;
  bool is_half_a_flag = false;

  void add(char32_t code) {
    if (!has(kGraphemeExtend, code)) {
      *this = {.base = code, .is_half_a_flag = kFlagLetters.holds(code) && !is_half_a_flag};
    }
    has_linker |= has(kConjunctLinker, code);
    has_non_joiner |= code == kNonJoiner;
    last = code;
  }

  bool takes(char32_t next) const {
    if (has(kGraphemeControl, last) || has(kGraphemeControl, next))
      return last == '\r' && next == '\n';
    return has(kGraphemeExtend, next) || has(kGraphemeSpacingMark, next) ||
           has(kGraphemePrepend, last) || continues_syllable(last, next) ||
           (has_linker && !has_non_joiner && has(kConjunctConsonant, base) &&
            has(kConjunctConsonant, next)) ||
           (last == kJoiner && has(kPictograph, base) && has(kPictograph, next)) ||
           (is_half_a_flag && last == base && kFlagLetters.holds(next));
  }
};

}  // namespace

Properties properties_of(char32_t code) {
  return code < kLatin1.size() ? kLatin1[code] : look_up(code);
}

std::string_view without_leading_space(std::string_view text) {
  while (!text.empty() && is_space(utf8::first(text).code)) utf8::take(text);
  return text;
}

std::string_view without_trailing_space(std::string_view text) {
  while (!text.empty()) {
    const size_t last = utf8::previous(text, text.size());
    if (!is_space(utf8::first(text.substr(last)).code)) break;
    text = text.substr(0, last);
  }
  return text;
}

std::string lower_case(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const char32_t code = utf8::take(text);
    const LowerCase* row = code >= 'a' && code <= 'z' ? nullptr : find_row(kLowerCases, code);
    // The one capital that becomes two characters.
    if (code == U'\u0130') {
      result += "i\u0307";
    } else {
      utf8::append(result, row != nullptr ? row->lower : code);
    }
  }
  return result;
}

std::string in_normal_form(NormalForm form, std::string_view text) {
  if (std::all_of(text.begin(), text.end(), [](char byte) { return (byte & 0x80) == 0; })) {
    return std::string(text);
  }
  std::u32string codes;
  while (!text.empty())
    decompose(utf8::take(text), form == NormalForm::C || form == NormalForm::D, codes);
  order_marks(codes);
  if (form == NormalForm::C || form == NormalForm::KC) codes = compose(codes);
  std::string result;
  for (const char32_t code : codes) utf8::append(result, code);
  return result;
}

size_t grapheme_length(std::string_view text) {
  std::string_view rest = text;
  ClusterEnd end;
  do end.add(utf8::take(rest));
  while (!rest.empty() && end.takes(utf8::first(rest).code));
  return text.size() - rest.size();
}

}  // namespace rush::text
