// The regular expressions of tokenizers: a subset of Oniguruma's, in which only single characters
// repeat. The rest is refused.
#pragma once

#include <bitset>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rush::text {

/// Bytes of a text.
struct Span {
  size_t begin;
  size_t end;

  std::string_view of(std::string_view text) const { return text.substr(begin, end - begin); }
};

struct CharacterSet {
  /// A bit for each `Category`.
  uint32_t categories = 0;
  /// Both ends are included.
  std::vector<std::pair<char32_t, char32_t>> ranges{};
  bool is_negated = false;

  bool holds(char32_t code) const;
};

/// A pattern is a list of these. Unless one says otherwise, matching goes on with the next.
struct Instruction {
  enum class Kind : uint8_t {
    /// Takes as many of `set` as it may, and gives them back one by one unless it is possessive.
    Repeat,
    /// Tries the next instruction, and if that fails the one at `distance`.
    Either,
    Jump,
    /// Goes on at `distance` if the next instruction leads to a match, or if it does not.
    IfAhead,
    UnlessAhead,
    EndOfLine,
    Accept,
  };

  Kind kind;
  size_t distance = 0;
  CharacterSet set{};
  /// The answers of `set` for the characters that are asked for most.
  std::bitset<128> ascii{};
  size_t fewest = 1;
  size_t most = 1;
  bool is_possessive = false;
};

std::vector<Instruction> parse_pattern(std::string_view expression);

class Pattern {
 public:
  static Pattern of_expression(std::string_view expression);
  static Pattern of_literal(std::string_view literal);

  /// In order. None is empty, and none overlaps another. Throws if that takes more than linear
  /// time.
  std::vector<Span> find_all(std::string_view text) const;
  std::string replace_all(std::string_view text, std::string_view replacement) const;

 private:
  std::string source_;
  /// Empty for a literal.
  std::vector<Instruction> program_;
};

}  // namespace rush::text
