#pragma once

#include <rushlight/tokenizer.h>

#include "text/settings.h"
#include "text/vocabulary.h"

namespace rush::text {

/// What a model is given for a text or a pair.
struct Encoding {
  TokenIds ids;
  /// In step with `ids`.
  std::vector<uint32_t> types;
};

/// Truncates the ids of a text or a pair, and puts special tokens around them.
class PostProcessor {
 public:
  /// One of the texts, or else special tokens.
  struct Slot {
    std::optional<size_t> text;
    TokenIds special_ids;
    uint32_t type;
  };
  using Template = std::vector<Slot>;

  explicit PostProcessor(const std::optional<Json>& settings);

  /// `texts` has one or two.
  Encoding operator()(std::vector<TokenIds> texts, const EncodeOptions& options) const;

 private:
  Template single_;
  Template pair_;
};

}  // namespace rush::text
