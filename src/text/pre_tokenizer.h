#pragma once

#include <functional>

#include "text/settings.h"

namespace rush::text {

/// A part of a text, which no token crosses. It is not empty.
struct Word {
  std::string text;
  bool starts_the_input;
};

/// Cuts normalised text into words.
class PreTokenizer {
 public:
  /// Appends what becomes of a word.
  using Step = std::function<void(Word, std::vector<Word>&)>;

  PreTokenizer(const std::optional<Json>& settings, bool follows_a_normalizer);

  std::vector<Word> operator()(Word whole) const;

 private:
  void add_byte_level(const Json& step);
  void add_metaspace(const Json& step);

  std::vector<Step> steps_;
  /// Whether steps so far may have moved the input's first character.
  bool has_rewritten_;
};

}  // namespace rush::text
