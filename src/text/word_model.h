#pragma once

#include <memory>

#include "text/settings.h"
#include "text/vocabulary.h"

namespace rush::text {

/// Turns a word into tokens of its vocabulary: the "model" of a tokenizer.json.
class WordModel {
 public:
  static std::unique_ptr<WordModel> read(const Json& settings);
  virtual ~WordModel() = default;

  virtual void append_ids(std::string_view word, TokenIds& ids) const = 0;

  const Vocabulary& vocabulary() const { return vocabulary_; }

 protected:
  /// From an object of tokens and ids.
  void read_vocabulary(const Json& settings);
  /// Throws if the vocabulary lacks the token for what is unknown.
  TokenId unknown_id(const std::string& token) const;

  Vocabulary vocabulary_;
};

std::unique_ptr<WordModel> read_byte_pair_model(const Json& settings);
std::unique_ptr<WordModel> read_unigram_model(const Json& settings);

}  // namespace rush::text
