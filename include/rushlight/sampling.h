#pragma once

// Choosing a language model's next token. See docs/text.md.

#include <cstdint>

#include <rushlight/generator.h>
#include <rushlight/tensor.h>

namespace rush {

/// They apply in this order, and mean what they do in `transformers`. The defaults change nothing.
struct SamplingOptions {
  /// Above 1, it makes the tokens of the history less likely.
  double repetition_penalty = 1;
  /// 0 takes the likeliest token, and draws no random number.
  double temperature = 1;
  /// Keeps this many of the likeliest tokens, and any that tie with the last. 0 keeps all.
  int64_t top_k = 0;
  /// Keeps the fewest of the likeliest tokens that have this much probability together.
  double top_p = 1;
};

/// Draws a token's id from `logits`, whose last dimension is the vocabulary and whose others are 1.
/// A logit of minus infinity bans its token. A NaN is an error.
int64_t sample_token(const Tensor& logits, const SamplingOptions& options = {},
                     IntArrayRef history = {}, const Generator& generator = {});

}  // namespace rush
