#pragma once

#include <cstdint>
#include <optional>

#include "backends/cpu/attention/heads.h"
#include "backends/cpu/scratch.h"

namespace rush::cpu {

/// Queries are masked in groups. A key's word has a bit for each query of a group that sees it.
inline constexpr int64_t kGroupQueries = 16;
using VisibilityWord = uint16_t;

/// The words of one head.
struct HeadVisibility {
  const VisibilityWord* words = nullptr;  ///< Null if every query sees every key.
  int64_t group_stride = 0;

  /// An array with a word for each key, or null.
  const VisibilityWord* of_group(int64_t group) const {
    return words != nullptr ? words + group * group_stride : nullptr;
  }
};

/// Which keys each query sees. A boolean mask is turned into bits once, for all heads that share
/// it.
class Visibility {
 public:
  /// `mask` counts if it is boolean, and then `is_causal` must be false.
  Visibility(const HeadMatrices& mask, bool is_causal, int64_t queries, int64_t keys);

  HeadVisibility of_head(int64_t head) const;

 private:
  const HeadMatrices& mask_;
  std::optional<Scratch<VisibilityWord>> words_;
  HeadVisibility first_;
  int64_t words_per_mask_ = 0;
};

/// What a group of queries sees of a block of keys.
struct VisibleKeys {
  Interval keys;                ///< From the first that any query sees to the last.
  const VisibilityWord* words;  ///< Null if every query sees all of those.
};

/// `words` may be null. The result's keys and words are counted from the start of `block`.
inline VisibleKeys find_visible(const VisibilityWord* words, Interval block) {
  if (words == nullptr) return {{0, block.count}, nullptr};
  words += block.first;
  int64_t first = 0;
  int64_t end = block.count;
  while (first < end && words[first] == 0) ++first;
  while (first < end && words[end - 1] == 0) --end;
  VisibilityWord hidden = 0;
  for (int64_t key = first; key < end; ++key) hidden |= ~words[key];
  return {{first, end - first}, hidden != 0 ? words : nullptr};
}

}  // namespace rush::cpu
