#pragma once

#include <functional>

#include "text/settings.h"

namespace rush::text {

/// Joins tokens into text. It takes them in any number of batches, and the result is the same.
class Decoder {
 public:
  using Tokens = std::vector<std::string>;

  /// What a step remembers from one batch to the next.
  struct Memory {
    size_t count = 0;
    std::optional<std::string> held;
  };
  /// Rewrites a batch. After the last one it holds nothing back.
  using Step = std::function<void(Tokens&, Memory&, bool is_last)>;

  explicit Decoder(const std::optional<Json>& settings);

  /// `memories` is empty at the start of a text, and is left so by its last batch.
  std::string operator()(Tokens tokens, std::vector<Memory>& memories, bool is_last) const;

 private:
  std::vector<Step> steps_;
};

}  // namespace rush::text
