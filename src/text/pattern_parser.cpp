#include <algorithm>
#include <charconv>
#include <optional>

#include "core/check.h"
#include "core/is_among.h"
#include "core/text.h"
#include "core/utf8.h"
#include "text/pattern.h"
#include "text/unicode.h"

namespace rush::text {
namespace {

using Kind = Instruction::Kind;

// These bound the depth of recursion, here and in matching.
constexpr int kDeepestNesting = 32;
constexpr size_t kLongestExpression = 4096;

constexpr size_t kUnlimited = SIZE_MAX;
// Without regard to case, each also matches one character, such as a sharp s or a ligature.
constexpr std::string_view kFoldedPairs[] = {"ss", "st", "ff", "fi", "fl"};

/// Those whose names start so.
uint32_t categories_named(std::string_view prefix) {
  uint32_t bits = 0;
  for (size_t i = 0; i < kCategoryNames.size() / 2; ++i) {
    if (kCategoryNames.substr(2 * i, 2).starts_with(prefix)) bits |= 1U << i;
  }
  return bits;
}

CharacterSet spaces() { return {categories_named("Z"), {{'\t', '\r'}, {0x85, 0x85}}}; }
CharacterSet all_but_spaces() {
  return {~(categories_named("Z") | categories_named("Cc")),
          {{0, 8}, {0xE, 0x1F}, {0x7F, 0x84}, {0x86, 0x9F}}};
}

struct Fragment {
  std::vector<Instruction> code{};
  bool may_be_empty = true;

  void append(const Fragment& next) {
    code.insert(code.end(), next.code.begin(), next.code.end());
    may_be_empty &= next.may_be_empty;
  }
};

Fragment either(const Fragment& first, const Fragment& second) {
  Fragment both{{{Kind::Either, first.code.size() + 2}}};
  both.append(first);
  both.code.push_back({Kind::Jump, second.code.size() + 1});
  both.append(second);
  both.may_be_empty = first.may_be_empty || second.may_be_empty;
  return both;
}

class Parser {
 public:
  explicit Parser(std::string_view expression) : expression_(expression), rest_(expression) {}

  std::vector<Instruction> parse() {
    if (rest_.size() > kLongestExpression) refuse("a length above 4096 bytes");
    Fragment whole = alternatives();
    if (!rest_.empty()) refuse("an unmatched parenthesis");
    if (whole.may_be_empty) refuse("a match of no characters");
    whole.code.push_back({Kind::Accept});
    return std::move(whole.code);
  }

 private:
  [[noreturn]] void refuse(std::string_view what) const {
    fail<NotImplementedError>("the pattern {} is not implemented, as it has {}",
                              rush::quoted(expression_), escaped(what));
  }

  bool accept(std::string_view token) {
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  bool is_at_any(std::string_view characters) const {
    return !rest_.empty() && characters.find(rest_.front()) != std::string_view::npos;
  }

  std::optional<size_t> number(int base, size_t most_digits) {
    uint32_t value = 0;
    const auto [end, error] = std::from_chars(
        rest_.data(), rest_.data() + std::min(most_digits, rest_.size()), value, base);
    if (error != std::errc()) return std::nullopt;
    rest_.remove_prefix(end - rest_.data());
    return value;
  }

  Fragment alternatives() {
    std::vector<Fragment> branches;
    do {
      branches.emplace_back();
      last_folded_letter_ = 0;
      while (!rest_.empty() && !is_at_any("|)")) branches.back().append(term());
    } while (accept("|"));
    Fragment all = branches.back();
    for (size_t i = branches.size() - 1; i > 0; --i) all = either(branches[i - 1], all);
    return all;
  }

  Fragment term() {
    if (accept("$")) return {{{Kind::EndOfLine}}};
    if (is_at_any("^?*+{"))
      refuse(format_message("\"{}\" at byte {}", rest_.front(), expression_.size() - rest_.size()));
    if (accept("(")) return group();
    Instruction repeat{.kind = Kind::Repeat, .set = character_or_class()};
    for (char32_t code = 0; code < repeat.ascii.size(); ++code)
      repeat.ascii[code] = repeat.set.holds(code);
    read_counts(repeat);
    return {{repeat}, repeat.fewest == 0};
  }

  void read_counts(Instruction& repeat) {
    if (is_at_any("?*+")) {
      repeat.fewest = rest_.front() == '+' ? 1 : 0;
      repeat.most = rest_.front() == '?' ? 1 : kUnlimited;
      rest_.remove_prefix(1);
      repeat.is_possessive = accept("+");
    } else if (accept("{")) {
      repeat.fewest = number(10, 5).value_or(kUnlimited);
      repeat.most = accept(",") ? number(10, 5).value_or(kUnlimited) : repeat.fewest;
      if (repeat.fewest == kUnlimited || repeat.fewest > repeat.most || !accept("}")) {
        refuse("a count other than {n}, {n,} or {n,m}");
      }
    }
    if (is_at_any("?*+{")) refuse("a lazy or repeated quantifier");
  }

  Fragment group() {
    if (++depth_ > kDeepestNesting) refuse("groups that nest too deeply");
    if (ignores_case_) refuse("a group inside (?i:...)");
    std::optional<Kind> condition;
    if (accept("?=")) {
      condition = Kind::IfAhead;
    } else if (accept("?!")) {
      condition = Kind::UnlessAhead;
    } else if (accept("?i:")) {
      ignores_case_ = true;
    } else if (!accept("?:") && is_at_any("?")) {
      refuse(format_message("a group that starts with \"({}\"", rest_.substr(0, 3)));
    }
    Fragment body = alternatives();
    if (!accept(")")) refuse("an unmatched parenthesis");
    ignores_case_ = false;
    --depth_;
    if (condition) {
      body.code.insert(body.code.begin(), {*condition, body.code.size() + 2});
      body.code.push_back({Kind::Accept});
      body.may_be_empty = true;
    } else if (accept("?")) {
      body = either(body, {});
    }
    if (is_at_any("?*+{")) refuse("a group that repeats");
    return body;
  }

  CharacterSet character_or_class() {
    if (accept(".")) return {.ranges = {{'\n', '\n'}}, .is_negated = true};
    CharacterSet set;
    if (accept("[")) {
      set.is_negated = accept("^");
      read_class(set);
    } else if (!read_named_set(set)) {
      const char32_t code = character();
      set.ranges = {{code, code}};
      if (ignores_case_) check_folded_pair(code);
    }
    if (ignores_case_) add_other_cases(set);
    return set;
  }

  void read_class(CharacterSet& set) {
    if (is_at_any("]:")) refuse("a class that starts with \"]\" or \":\"");
    while (!accept("]")) {
      if (rest_.starts_with("&&") || rest_.starts_with("[^"))
        refuse("an intersection or a negation inside a class");
      if (accept("[")) {
        if (++depth_ > kDeepestNesting) refuse("classes that nest too deeply");
        read_class(set);
        --depth_;
      } else if (!read_named_set(set)) {
        const char32_t first = character();
        const char32_t last = !rest_.starts_with("-]") && accept("-") ? character() : first;
        if (last < first) refuse("a range that runs backwards");
        set.ranges.emplace_back(first, last);
      }
    }
  }

  bool read_named_set(CharacterSet& set) {
    CharacterSet named;
    if (accept("\\s")) {
      named = spaces();
    } else if (accept("\\S")) {
      named = all_but_spaces();
    } else if (accept("\\d")) {
      named.categories = categories_named("Nd");
    } else if (accept("\\D")) {
      named.categories = ~categories_named("Nd");
    } else if (accept("\\p{")) {
      named.categories = property();
    } else if (accept("\\P{")) {
      named.categories = ~property();
    } else {
      return false;
    }
    set.categories |= named.categories;
    set.ranges.insert(set.ranges.end(), named.ranges.begin(), named.ranges.end());
    return true;
  }

  uint32_t property() {
    const std::string_view name = rest_.substr(0, rest_.find('}'));
    rest_.remove_prefix(name.size());
    const uint32_t categories = categories_named(name);
    if (name.empty() || categories == 0 || !accept("}")) {
      refuse(format_message("the property \"{}\", which is no general category", name));
    }
    return categories;
  }

  char32_t character() {
    const bool is_escaped = accept("\\");
    if (rest_.empty()) refuse("an unfinished class or escape");
    const char32_t code = utf8::take(rest_);
    const bool is_letter_or_digit = code < 0x80 && code != '_' && has(kWord, code);
    if (!is_escaped || !is_letter_or_digit) return code;
    // They stand for the codes 9 to 13.
    if (const size_t index = std::u32string_view(U"tnvfr").find(code); index < 5)
      return '\t' + index;
    if (code == 'u' && rest_.size() >= 4) {
      const size_t before = rest_.size();
      if (const auto value = number(16, 4); value && rest_.size() + 4 == before) return *value;
    } else if (code == 'x' && accept("{")) {
      if (const auto value = number(16, 6); value && accept("}")) return *value;
    } else if (code == 'x') {
      if (const auto value = number(16, 2); value && *value < 0x80) return *value;
    }
    refuse(format_message("the escape \"\\{}\"", static_cast<char>(code)));
  }

  void check_folded_pair(char32_t code) {
    const std::string pair{last_folded_letter_, static_cast<char>(code | 0x20)};
    if (is_among(pair, kFoldedPairs)) refuse(format_message("\"{}\" inside (?i:...)", pair));
    last_folded_letter_ = pair[1];
  }

  void add_other_cases(CharacterSet& set) const {
    const auto is_ascii = [](const auto& range) { return range.second < 0x80; };
    if (set.is_negated || set.categories != 0 ||
        !std::all_of(set.ranges.begin(), set.ranges.end(), is_ascii)) {
      refuse("more than ASCII inside (?i:...)");
    }
    const CharacterSet given = set;
    const auto add = [&](char32_t code) { set.ranges.emplace_back(code, code); };
    for (char32_t small = 'a'; small <= 'z'; ++small) {
      const char32_t capital = small - 'a' + 'A';
      if (!given.holds(small) && !given.holds(capital)) continue;
      add(small);
      add(capital);
      if (small == 's') add(U'\u017F');  // The long s.
      if (small == 'k') add(U'\u212A');  // The kelvin sign.
    }
  }

  std::string_view expression_;
  std::string_view rest_;
  int depth_ = 0;
  bool ignores_case_ = false;
  char last_folded_letter_ = 0;
};

}  // namespace

std::vector<Instruction> parse_pattern(std::string_view expression) {
  return Parser(expression).parse();
}

}  // namespace rush::text
