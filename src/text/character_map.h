#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rush::text {

/// The replacements that SentencePiece compiles into a model: the normalizer "Precompiled".
class CharacterMap {
 public:
  /// In base 64: the bytes of a trie in 32 bits, the trie, and texts that each end in a null.
  explicit CharacterMap(std::string_view encoded);

  std::string operator()(std::string_view text) const;

 private:
  std::optional<std::string_view> replacement_for_shortest_prefix(std::string_view text) const;

  /// A double array, in the units of darts-clone.
  std::vector<uint32_t> trie_;
  std::string replacements_;
};

}  // namespace rush::text
