#pragma once

#include <unordered_map>
#include <unordered_set>

#include "text/normalizer.h"
#include "text/vocabulary.h"

namespace rush::text {

/// Tokens that are looked for in the text before it is cut into words, such as "<|endoftext|>".
class AddedTokens {
 public:
  /// An added token, or else the text between two.
  struct Part {
    Span span;
    std::optional<TokenId> id;
  };
  /// Some are looked for before normalisation, and the others after it.
  enum class Stage { Raw, Normalized };

  AddedTokens(const std::optional<Json>& settings, const Vocabulary& model,
              const Normalizer& normalizer);

  std::vector<Part> split(std::string_view text, Stage stage, bool skips_special) const;

  const Vocabulary& vocabulary() const { return vocabulary_; }
  bool is_special(TokenId id) const { return special_.contains(id); }
  /// As it is looked for, which may be after normalisation.
  std::optional<std::string_view> spelling_of(TokenId id) const;

 private:
  struct Token {
    TokenId id;
    bool is_a_whole_word;
    bool takes_space_before;
    bool takes_space_after;
  };

  Vocabulary vocabulary_;
  std::unordered_set<TokenId> special_;
  std::unordered_map<TokenId, std::string> normalized_spellings_;
  std::vector<Token> tokens_;
  /// Their values are indices of `tokens_`.
  PrefixIndex raw_;
  PrefixIndex normalized_;
};

}  // namespace rush::text
